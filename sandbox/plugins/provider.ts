// What a stand-in implements. Properties arrive with their secret marks and unknowns: see values.ts.
import type { Props } from "./values";

export interface Resource {
  /** The type token, such as `hcloud:index/server:Server`. */
  type: string;
  /** The logical name. */
  name: string;
}

export interface Existing extends Resource {
  id: string;
  /** The outputs in the state. */
  olds: Props;
  /** The checked inputs in the state. */
  oldInputs: Props;
}

export interface Operation {
  /** The resource's custom timeout, if it has one. */
  timeoutSeconds?: number;
  /** Aborted when the user interrupts the engine. */
  signal: AbortSignal;
}

export interface Failure {
  property?: string;
  reason: string;
}

export interface CheckRequest extends Resource {
  /** The checked inputs in the state; empty for a new resource and for a replacement. */
  olds: Props;
  news: Props;
  randomSeed: Uint8Array;
}

export interface CheckResult {
  inputs: Props;
  failures?: Failure[];
}

export interface DiffRequest extends Existing {
  news: Props;
  /** The engine has already copied these paths from `oldInputs` into `news`. */
  ignoreChanges: string[];
}

export interface Change {
  /** A property path, such as `spec.ports[0]` or `labels["a.b"]`. */
  path: string;
  kind: "add" | "delete" | "update";
  replace?: boolean;
}

export interface DiffResult {
  changes: Change[];
  deleteBeforeReplace?: boolean;
}

export interface CreateRequest extends Resource, Operation {
  inputs: Props;
  /** Change nothing, and return the outputs that can be foreseen. */
  preview: boolean;
}

export interface UpdateRequest extends DiffRequest, Operation {
  preview: boolean;
}

export type DeleteRequest = Existing & Operation;

export interface Created {
  /** Empty in a preview. */
  id: string;
  outputs: Props;
}

export interface ReadResult extends Created {
  inputs: Props;
}

/** Thrown by `create` or `update` when the resource exists but is not ready: the engine keeps it in the state. */
export class PartialFailure extends Error {
  constructor(
    message: string,
    readonly resource: Created,
  ) {
    super(message);
  }
}

export type Answer<T> = T | Promise<T>;

/** An error that a method throws reaches the user as its message alone. */
export interface Provider {
  version: string;
  /** Values of a provider's config arrive as strings; those that are not strings are JSON. */
  checkConfig?(request: CheckRequest): Answer<CheckResult>;
  /** Without it, any change of the config updates the provider and replaces nothing. */
  diffConfig?(request: DiffRequest): Answer<DiffResult>;
  configure?(config: Props): Answer<void>;
  check(request: CheckRequest): Answer<CheckResult>;
  diff(request: DiffRequest): Answer<DiffResult>;
  create(request: CreateRequest): Answer<Created>;
  /** Returns the new outputs. */
  update(request: UpdateRequest): Answer<Props>;
  /** Serves refresh, `get` and import, where `olds` and `oldInputs` are empty. Returns nothing if it is gone. */
  read(request: Existing): Answer<ReadResult | undefined>;
  delete(request: DeleteRequest): Answer<void>;
  invoke?(token: string, args: Props): Answer<Props>;
}
