// The inputs of a release. State keeps them, so a key is never renamed, and a new one is optional.
import type { Target } from "../ssh/target";
import type { Hook } from "../workload";

/** Whose data it is, by its first name, and by which name `movedFrom` knows the server that has it. */
export interface DataPlace {
  service: string;
  place: string;
  movedFrom?: string;
}

export interface ReleaseProps extends Target {
  /** The id of the `HostSetup`. A new one means that the units were stopped. */
  setupId: string;
  /** So does a new time here. */
  stoppedAt?: string;
  /** For `croft tunnel`. */
  loopbackPorts?: number[];
  packages: string[];
  masked: string[];
  units: string[];
  reloads?: string[];
  /** Those of the units that no check covers, and that must therefore keep running for a while. */
  watched?: string[];
  /** How long those, and a worker, must keep running. */
  minHealthySeconds?: number;
  hooks?: Hook[];
  /** False where the slot has no data on the volume. Format version 1 does not say. */
  data?: DataPlace | false;
  /** The names that its routes need certificates for. */
  domains?: string[];
  files: Record<string, { content: string; mode: string; restarts?: string; early?: boolean }>;
  secrets: string[];
  /** What is written under `renderTo`, by relative path. */
  rendered?: Record<string, string>;
  /** What the base writes there. A release of format version 1 has those files too, and must leave them. */
  renderedByBase?: string[];
  /** Set by a refresh that found the host to differ from its release. */
  drift?: string;
}
