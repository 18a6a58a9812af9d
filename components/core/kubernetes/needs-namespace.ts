import type { Path, Problem } from "../errors";

/** The problem of something that needs a cluster, in a config that names none. `what` is a subject and its verb. */
export function needsNamespace(path: Path, what: string = "needs"): Problem {
  return { path, message: `${what} a Kubernetes namespace`, fix: "set namespace", missing: "namespace" };
}
