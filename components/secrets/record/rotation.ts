// A secret's record, and the rules by which it changes. A stored value wins until its rotation is due.
import { X509Certificate } from "node:crypto";
import { CroftError } from "../../core/errors";
import { formatRefusal } from "../../core/pulumi/holdings";
import { hasUnknown, UNKNOWN } from "../../core/pulumi/provider";
import { canonicalJson, compact } from "../../core/values";
import { wouldChange, wouldLose } from "../holdings";
import { type Parts, type Policy, PREVIOUS } from "../key-plans";

/** Values in base64, by their key in the Secret. */
export type Values = Record<string, string>;

/** A secret's own dates and count, which become its annotations. Times are RFC 3339. */
export interface Dates {
  generatedAt?: string;
  regeneratedAt?: string;
  regeneratedTimes?: number;
}

export interface KeyHistory {
  /** What the value was made for. A change to either rotates it. */
  recipe: string;
  revision?: string;
  /** When the value's age began. */
  since: string;
  /** When its rotation is due, if ever. */
  dueAt?: string;
  /** When the previous value goes. */
  previousUntil?: string;
  /** Set once the value has rotated. */
  rotated?: true;
  /** Set on a value that never rotates. */
  fixed?: true;
  /** Why its last rotation failed. */
  failure?: string;
  /** The clock's last tick that this key has seen. */
  tick?: string;
}

/** All of a record but its values. Nothing in it is secret. */
export interface History extends Dates {
  format: 1;
  keys: Record<string, KeyHistory>;
  /** Counts the changes to any of the Secret's values, the given ones included. */
  changes: number;
  failure?: string;
}

export interface SecretRecord {
  history: History;
  values: Values;
}

/** What a program asks of one key. */
export interface KeyRequest {
  recipe: string;
  parts: Parts;
  policy: Policy;
  /** When the clock last had a new candidate made. */
  tick?: string;
  /** What the value would become. In a preview it may be unknown. */
  candidate?: Values | typeof UNKNOWN;
  /** The certificate of the CA that is to sign it. */
  issuer?: string;
  /** Why there is no candidate. */
  failure?: string;
}

export interface Request {
  /** How errors name the secret. */
  subject: string;
  touch: boolean;
  /** Whether a key that never rotates may not be removed either. */
  protect?: boolean;
  keys: Record<string, KeyRequest>;
  /** Values to take over for keys that the record lacks. `byCroft` is true of a live Secret that Croft has written. */
  seed?: Dates & { data: Values; byCroft?: boolean };
  /** Whether a static key or a template has changed. */
  givenChanged: boolean;
}

/** Where the record keeps the certificate of a key's issuer. No Secret can have such a key. */
const issuerKey = (name: string): string => `${name}#issuer`;
const iso = (time: number): string => new Date(time).toISOString();
const previousKey = (name: string): string => name + PREVIOUS;

function pick(values: Values | undefined, keys: readonly string[], suffix: string = ""): Values {
  return Object.fromEntries(keys.flatMap((key) => (values?.[key] === undefined ? [] : [[key + suffix, values[key]]])));
}

function dueAt(since: string, { policy, parts }: KeyRequest, values: Values): string | undefined {
  if (policy.age === undefined) return undefined;
  const byAge = Date.parse(since) + policy.age;
  try {
    // A certificate may be older than the record knows, such as one that was taken over.
    const { validTo } = new X509Certificate(Buffer.from(values[parts.certificate ?? ""] ?? "", "base64"));
    // Its times have no fractions of a second, so a fresh one gets a second's grace.
    return iso(Math.min(byAge, Date.parse(validTo) + 1000 - (policy.renewBefore ?? 0)));
  } catch {
    return iso(byAge);
  }
}

/**
 * When the age of a value begins that was made at `tick`, before its key was due. Counting from then puts the key back in step
 * with its clock, so that no later value waits in the state. It still lasts for half its age, and for the whole overlap.
 */
function sinceOfSpare(tick: string, { age = 0, overlap = 0 }: Policy, now: number): string {
  return iso(Math.min(now, Math.max(Date.parse(tick), now - age + Math.max(age / 2, overlap))));
}

interface Outcome {
  history?: KeyHistory;
  values: Values;
  event?: "generated" | "adopted" | "rotated";
}

function advanceKey(
  name: string,
  key: KeyRequest,
  old: SecretRecord | undefined,
  request: Request,
  now: number,
): Outcome {
  const { recipe, parts, policy, tick } = key;
  const names = Object.values(parts) as string[];
  const candidate =
    key.candidate === UNKNOWN ? Object.fromEntries(names.map((part) => [part, UNKNOWN])) : key.candidate;
  const before = old?.history.keys[name];
  const issuer = key.issuer === undefined ? {} : { [issuerKey(name)]: key.issuer };
  const outcome = (values: Values, since: string, rest: Partial<KeyHistory> = {}): Outcome => ({
    values,
    history: compact({
      recipe,
      revision: policy.revision,
      since,
      dueAt: dueAt(since, key, values),
      tick,
      fixed: !policy.rotate || undefined,
      ...rest,
    }),
  });
  // Counting from the tick keeps the record in step with the clock, so that a new candidate is ready when it is due.
  const start = tick !== undefined && tick !== before?.tick && !hasUnknown(tick) ? tick : iso(now);

  if (!before) {
    const { seed } = request;
    const needed = [parts.value, parts.certificate].filter((part) => part !== undefined);
    const found = pick(seed?.data, needed);
    if (seed && Object.keys(found).length === needed.length) {
      const dates = [seed.generatedAt, seed.regeneratedAt]
        .map((date) => Date.parse(date ?? ""))
        .filter(Number.isFinite);
      const since = dates.length > 0 ? iso(Math.min(now, Math.max(...dates))) : start;
      return { ...outcome({ ...pick(seed.data, names), ...issuer }, since), event: "adopted" };
    }
    if (!request.touch) return { values: {} };
    if (Object.keys(found).length > 0) {
      throw new CroftError(
        `${request.subject} has only one of ${needed.join(" and ")} to take over. Add the other, or clear both.`,
      );
    }
    if (!candidate) throw new CroftError(`${request.subject} cannot generate "${name}": ${key.failure}`);
    return { ...outcome({ ...candidate, ...issuer }, start), event: "generated" };
  }

  const current = pick(old.values, [...names, issuerKey(name)]);
  const previous = pick(old.values, names.map(previousKey));
  if (!request.touch)
    return {
      values: { ...current, ...previous },
      history: compact({ ...before, dueAt: undefined, failure: undefined }),
    };

  const reshaped = recipe !== before.recipe || key.issuer !== current[issuerKey(name)];
  if (reshaped && !policy.rotate && !hasUnknown([recipe, key.issuer])) {
    throw new CroftError(formatRefusal(wouldChange(request.subject, name)));
  }
  const due = Date.parse(dueAt(before.since, key, current) ?? "") <= now;
  // Taking a revision away is tidying up, and no demand.
  const demanded = policy.revision !== undefined && policy.revision !== before.revision;
  const wanted = policy.rotate && (reshaped || demanded || due);
  const fresh =
    candidate && [parts.value, parts.certificate ?? parts.value].some((part) => candidate[part] !== current[part]);

  if (wanted && fresh) {
    const kept = policy.overlap === undefined ? {} : pick(current, names, PREVIOUS);
    const previousUntil = policy.overlap === undefined ? undefined : iso(now + policy.overlap);
    const isSpare = due && !reshaped && !demanded && tick !== undefined && tick === before.tick;
    const since = isSpare ? sinceOfSpare(tick, policy, now) : start;
    return {
      ...outcome({ ...candidate, ...issuer, ...kept }, since, { previousUntil, rotated: true }),
      event: "rotated",
    };
  }
  const overlapping = policy.overlap !== undefined && Date.parse(before.previousUntil ?? "") > now;
  return outcome({ ...current, ...(overlapping && previous) }, before.since, {
    recipe: before.recipe,
    revision: before.revision,
    rotated: before.rotated,
    failure: wanted && key.failure ? `"${name}" was not regenerated: ${key.failure}` : undefined,
    previousUntil: overlapping ? before.previousUntil : undefined,
  });
}

/**
 * A record that is told to adopt a Secret when it has values already, as after a run that failed because the Secret
 * exists. The Secret's values are the ones in use, so the record gives up its own.
 */
export function yieldToSeed(old: SecretRecord, { subject, keys, seed }: Omit<Request, "givenChanged">): SecretRecord {
  const live = Object.entries(keys).filter(([, { parts }]) => seed?.data[parts.value] !== undefined);
  if (seed?.byCroft && live.some(([, { parts }]) => seed.data[parts.value] === old.values[parts.value])) {
    throw new CroftError(
      `${subject} already manages its Secret, and adopting the Secret would delete it. Remove "adopt: true".`,
    );
  }
  const kept = Object.entries(old.history.keys).filter(([name]) => !live.some(([key]) => key === name));
  return { ...old, history: { ...old.history, keys: Object.fromEntries(kept) } };
}

/** The record after one run of the program. It equals the old one unless something was due or has changed. */
export function advance(old: SecretRecord | undefined, request: Request, now: number): SecretRecord {
  if (old && old.history.format !== 1)
    throw new CroftError(`${request.subject} was stored by a newer pulumi-croft. Upgrade the package.`);
  const lost = Object.entries(old?.history.keys ?? {}).find(
    ([name, { fixed }]) => fixed && !Object.hasOwn(request.keys, name),
  );
  if (lost && request.protect) {
    throw new CroftError(formatRefusal(wouldLose(request.subject, lost[0])));
  }
  const outcomes = Object.entries(request.keys).map(([name, key]) => ({
    name,
    ...advanceKey(name, key, old, request, now),
  }));
  const happened = (event: Outcome["event"]): boolean => outcomes.some((outcome) => outcome.event === event);
  const values = Object.assign({}, ...outcomes.map((outcome) => outcome.values)) as Values;
  const dates: Dates = (old?.history.generatedAt ? old.history : happened("adopted") && request.seed) || {};
  const changed = request.givenChanged || canonicalJson(values) !== canonicalJson(old?.values);
  const history: History = {
    format: 1,
    generatedAt: dates.generatedAt ?? (happened("generated") || happened("adopted") ? iso(now) : undefined),
    regeneratedAt: happened("rotated") ? iso(now) : dates.regeneratedAt,
    regeneratedTimes: (dates.regeneratedTimes ?? 0) + Number(happened("rotated")),
    changes: (old?.history.changes ?? 0) + Number(changed),
    keys: Object.fromEntries(outcomes.flatMap(({ name, history }) => (history ? [[name, history]] : []))),
    failure: outcomes.flatMap(({ history }) => history?.failure ?? []).join(" ") || undefined,
  };
  return { history: compact(history), values };
}
