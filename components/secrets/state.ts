// Generated secrets in a stack's state, and as the policy pack sees them.
import { DAY } from "../core/duration";
import { at, entriesAt, fromJson, isChildOf, lacks, required, type Resource, textAt, UNKNOWN } from "../core/planned";
import { dynamicIn, dynamicType, nameOf, reveal, type StackResource } from "../core/stack";
import { fromBase64 } from "../core/text";
import { compact, mapValues } from "../core/values";
import type { Status } from "./annotations";
import type { ClockState } from "./record/clock-provider";
import type { History, Request, Values } from "./record/rotation";
import type { StoreSettings } from "./store";

export interface RecordState {
  /** The secret's name, for `croft secrets status`. */
  label: string;
  /** Whether that Secret is one that was taken over. */
  adopt?: boolean;
  /** Sent by the program, and never stored: it holds the candidates. */
  request?: Omit<Request, "givenChanged">;
  /** The static values and the templates. */
  given: unknown;
  history?: History;
  /** The program sends an empty secret here, by which the engine knows to encrypt what comes back. */
  values: Values;
  store?: StoreSettings & { entry: string };
  /** Counts the times that the store was found behind, so that catching it up is a change. */
  saves?: number;
}

/** Starts each key of the values in state, so that one named `apply` or `get` is not taken for a method of its output. */
export const KEY_PREFIX = "key:";

export const RECORD_SUFFIX = "-record";
export const CLOCK_SUFFIX = "-clock";

/** What a platform's clock calls a key. It stays the same when the platform is renamed with an alias. */
export const sharedClockKey = (platform: string, secret: string, key: string): string =>
  `${secret.slice(platform.length + 1)}/${key}`;

const RECORD = dynamicType("SecretRecord");
const componentOf = (recordUrn: string): string => nameOf(recordUrn).slice(0, -RECORD_SUFFIX.length);

export const isRecordOrClock = (type: string): boolean => type === RECORD || type === dynamicType("RotationClock");

/** Whether it is a generated secret's child. A random or tls resource that is one holds only a candidate. */
export const isOfSecret = (resource: { urn: string }): boolean => isChildOf(resource, /^GeneratedSecret$/);

/** Whether it has put a generated secret's values into a cluster. */
export const isLiveContent = (resource: StackResource): boolean =>
  resource.type.endsWith(":SecretPatch") && isOfSecret(resource);

export interface StoredSecret extends Pick<RecordState, "label" | "history" | "store"> {
  /** Its component's name. */
  component: string;
  /** Empty where it has no such key, or the state's secrets are not open. */
  value(key: string): string;
}

/** The secret that a resource is the record of. */
export function storedSecret({ type, urn, outputs = {} }: StackResource): StoredSecret | undefined {
  if (type !== RECORD) return undefined;
  const { label, history, store, values = {} } = reveal(outputs) as Partial<RecordState>;
  const value = (key: string): string => fromBase64(values[KEY_PREFIX + key] ?? "");
  // A name that came from a secret output is encrypted.
  return { component: componentOf(urn), label: typeof label === "string" ? label : nameOf(urn), history, store, value };
}

/** Where one key stands. It holds no value. */
export interface KeyStatus {
  secret: string;
  key: string;
  status: Status;
  /** When the value's age began. */
  since: string;
  /** When it is due to rotate, or null if never. */
  dueAt: string | null;
  due: boolean;
  failure?: string;
}

/** `ticks` are those of the secret's clock. One that the record has not seen tells of a run that did not finish. */
export function keyStatuses(
  secret: string,
  history: History,
  ticks: Partial<ClockState["ticks"]>,
  now: number,
): KeyStatus[] {
  return Object.entries(history.keys).map(([key, { since, dueAt, tick, rotated, failure: stored }]) => {
    const due = Date.parse(dueAt ?? "") <= now;
    const unfinished = due && ticks?.[key] !== undefined && ticks[key].at !== tick;
    const failure = stored ?? (unfinished ? "The last pulumi up began to rotate it, and did not finish." : undefined);
    const status = failure ? "failed" : rotated ? "regenerated" : "generated";
    return { secret, key, status, since, dueAt: dueAt ?? null, due, failure };
  });
}

export function keyStatusesIn(resources: readonly StackResource[], now: number): KeyStatus[] {
  const clocks = new Map(dynamicIn<ClockState>(resources, "RotationClock").map((it) => [it.parent, it.state.ticks]));
  const parents = new Map<string | undefined, string | undefined>(resources.map(({ urn, parent }) => [urn, parent]));
  return resources.flatMap((resource) => {
    const { component = "", label = "", history } = storedSecret(resource) ?? {};
    if (!history) return [];
    const platform = parents.get(resource.parent) ?? "";
    const shared = (key: string) => clocks.get(platform)?.[sharedClockKey(nameOf(platform), component, key)];
    const ticks = clocks.get(resource.parent) ?? compact(mapValues(history.keys, (_, key) => shared(key)));
    return keyStatuses(label, history, ticks, now);
  });
}

/** The secret's component, if a preview's step on its record brings a key that nothing from before `began` holds. */
export function newlyGenerated(before: StackResource | undefined, after: StackResource, began: string): string[] {
  const keysOf = (state?: StackResource): History["keys"] =>
    (state?.inputs as Partial<RecordState>)?.history?.keys ?? {};
  const isNew = Object.entries(after.type === RECORD ? keysOf(after) : {}).some(
    ([key, { since, rotated }]) => !keysOf(before)[key] && !rotated && since >= began,
  );
  return isNew ? [componentOf(after.urn)] : [];
}

export interface PlannedKey {
  name: string;
  /** This and the length are unset where a preview does not know them. Some formats have no length. */
  format?: string;
  length?: number;
  /** The random bits in each unit of its length. */
  unitBits: number;
  /** How long a value lives. Infinite where it never rotates. */
  days: number;
}

export interface PlannedSecret {
  component: string;
  /** The types of the components that it is in, the outermost first. */
  owners: string[];
  /** Whether it is known to have a Kubernetes Secret. */
  inCluster: boolean;
  keys: PlannedKey[];
}

const UNIT_BITS: Record<string, number> = { hex: 4, bytes: 8, base64Bytes: 8, base64url: 8 };

function plannedKey([name, history]: [string, unknown]): PlannedKey {
  const recipe = at(history, "recipe") === UNKNOWN ? UNKNOWN : fromJson(textAt(history, "recipe"));
  required(at(recipe, "format"), `how "${name}" is generated`);
  required(at(history, "since"), `the age of "${name}"`);
  const [format, length] = [textAt(recipe, "format"), at(recipe, "length")];
  const time = (key: string): number => Date.parse(textAt(history, key) ?? "");
  return {
    name,
    format,
    length: typeof length === "number" ? length : undefined,
    unitBits: UNIT_BITS[format ?? ""] ?? Math.log2(textAt(recipe, "alphabet")?.length ?? 62),
    days: lacks(history, "dueAt") ? Infinity : (time("dueAt") - time("since")) / DAY,
  };
}

/** The secret that a resource is to be the record of. It has no keys while a preview does not know them. */
export function plannedSecret({ type, urn, props }: Resource): PlannedSecret | undefined {
  if (type !== RECORD) return undefined;
  return {
    component: componentOf(urn),
    owners: urn.split("::")[2]?.split("$").slice(0, -2) ?? [],
    inCluster: textAt(props, "label")?.includes("/") ?? false,
    keys: entriesAt(required(at(props, "history", "keys"), "its keys")).map(plannedKey),
  };
}
