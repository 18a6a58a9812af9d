import { CroftError } from "../components/core/errors";

/** A failure that the user can act on. It is printed as it is, with no stack trace. */
export class SandboxError extends CroftError {}

/** Prints a failure for the user and sets the exit status. Only a defect gets a stack trace. */
export function report(error: unknown): void {
  const expected = error instanceof CroftError || (error instanceof Error && "syscall" in error);
  console.error(expected ? `croft sandbox: ${error.message}` : error);
  process.exitCode = 1;
}
