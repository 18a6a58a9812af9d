import { CroftError, formatProblem } from "../components/core/errors";
import { dangling } from "../components/core/schema/suggest";

/** The error for an argument that names nothing. It lists what is `known`, and suggests the closest unless given a `fix`. */
export function unknownName(kind: string, name: string, known: readonly string[], fix?: string): CroftError {
  return new CroftError(formatProblem({ ...dangling([], kind, name, known), ...(fix && { fix }) }));
}
