/** Where a value sits in a config or in a component's arguments. */
export type Path = readonly (string | number)[];

/** A place in a user's file. Lines and columns count from 1. */
export interface Location {
  file: string;
  line: number;
  column: number;
}

/** One mistake in a user's input. */
export interface Problem {
  path: Path;
  /** What was given and what is allowed. Never holds a secret. */
  message: string;
  /** What to do about it. */
  fix?: string;
  /** The name or key whose absence is the cause. The problem is dropped where that was given, but has an error of its own. */
  missing?: string;
  location?: Location;
}

/** An error that the user can mend. Pulumi and the CLI print its message alone. */
export class CroftError extends Error {
  /** Pulumi's mark of a `RunError`, set by hand so that validation need not load the SDK. */
  readonly __pulumiRunError: boolean = true;

  constructor(message: string) {
    super(message);
    this.name = "CroftError";
    // The dynamic provider's host prints this whatever the error's class.
    this.stack = "";
    // The SDK would put "error serializing property" before it, once for each resource that takes the failed value.
    Object.defineProperty(this, "message", { get: () => message, set: () => undefined });
  }
}

/** All the mistakes in one config, or in one component's arguments. */
export class ValidationError extends CroftError {
  constructor(
    readonly subject: string,
    readonly problems: readonly Problem[],
    /** Whether the search stopped early. */
    more: boolean = false,
  ) {
    const count = problems.length === 1 ? "1 mistake" : `${problems.length} mistakes`;
    const heading = more ? `${subject} has too many mistakes to list. The first are:` : `${subject} has ${count}:`;
    super([heading, ...problems.map(formatProblem)].join("\n"));
  }
}

/** Throws if there are any problems. */
export function refuse(subject: string, problems: readonly Problem[]): void {
  if (problems.length > 0) throw new ValidationError(subject, problems);
}

/** Moves problems found in a part of the input to where that part sits in the whole. */
export function under(path: Path, problems: readonly Problem[]): Problem[] {
  return problems.map((problem) => ({ ...problem, path: [...path, ...problem.path] }));
}

export function formatPath(path: Path): string {
  return path.map((step, index) => (typeof step === "number" ? `[${step}]` : index ? `.${step}` : step)).join("");
}

export function formatProblem({ path, message, fix, location }: Problem): string {
  const where = [location && `${location.file}:${location.line}:${location.column}`, formatPath(path)].filter(Boolean);
  return [...where, message].join(": ") + (fix ? `\n    fix: ${fix}` : "");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The result of `work`, whose failure is one that the user can mend. `what` goes before its message. */
export function orFail<T>(what: string, work: () => T, fix?: string): T {
  try {
    return work();
  } catch (error) {
    throw new CroftError(formatProblem({ path: [], message: `${what}: ${messageOf(error)}`, fix }));
  }
}
