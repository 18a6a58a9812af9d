import { CroftError } from "../components/core/errors";
import { program } from "./program";

program.parseAsync().catch((error: unknown) => {
  // Only a defect in Croft gets a stack trace.
  console.error(error instanceof CroftError ? error.message : error);
  process.exitCode = 1;
});
