// Turns a table of kinds into a provider that plans as Pulumi's Terraform bridge does.
import { createHash } from "node:crypto";
import type { z } from "zod";
import { mapValues } from "../../components/core/values";
import { type AnyKind, type AnyLookup, equal } from "./kind";
import { PartialFailure } from "./provider";
import type { Change, CheckRequest, Created, DiffRequest, Existing, Failure, Provider, ReadResult } from "./provider";
import { hasUnknown, isObject, isUnknown, markLike, type Props, reveal, secret, UNKNOWN, type Value } from "./values";

/** Lists the inputs that the provider made up. */
const DEFAULTS = "__defaults";

function withoutNulls(value: Value): Value {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isObject(value)) return value;
  const given = Object.entries(value).filter(([, item]) => item !== null && item !== undefined);
  return Object.fromEntries(given.map(([key, item]) => [key, withoutNulls(item)]));
}

const at = (value: Value, path: PropertyKey[]): Value =>
  path.reduce<Value>((item, key) => (typeof item === "object" ? (item as Props)?.[String(key)] : item), value);

/** Applies the schema input by input. What is unknown is passed over, to be checked when `up` knows it. */
function parse(shape: Record<string, z.ZodType>, props: Props): { values: Props; failures: Failure[] } {
  const given = withoutNulls(reveal(props)) as Props;
  const failures: Failure[] = Object.keys(given)
    .filter((key) => key !== DEFAULTS && !Object.hasOwn(shape, key))
    .map((property) => ({ property, reason: "the sandbox's stand-in does not know this input" }));
  const values: Props = {};
  for (const [key, schema] of Object.entries(shape)) {
    const result = schema.safeParse(given[key]);
    values[key] = hasUnknown(given[key]) ? given[key] : (result.data as Value);
    for (const { path, message } of result.error?.issues ?? []) {
      if (!isUnknown(at(given[key], path))) failures.push({ property: [key, ...path].join("."), reason: message });
    }
  }
  return { values, failures };
}

function valid(shape: Record<string, z.ZodType>, props: Props): Props {
  const { values, failures } = parse(shape, props);
  if (failures.length > 0) throw new Error(failures.map(({ property, reason }) => `${property}: ${reason}`).join("\n"));
  return values;
}

const isAutoNamed = (inputs: Props) => Array.isArray(inputs[DEFAULTS]) && inputs[DEFAULTS].includes("name");

function named(kind: AnyKind, { name, olds, news, randomSeed }: CheckRequest): Props {
  if (!kind.autoName || (news.name !== undefined && news.name !== null)) return news;
  const suffix = createHash("sha256").update(randomSeed).digest("hex").slice(0, 7);
  return { ...news, name: isAutoNamed(olds) ? olds.name : `${name}-${suffix}`, [DEFAULTS]: ["name"] };
}

function differs(kind: AnyKind, key: string, state: Props, wanted: Props): boolean {
  if (hasUnknown(wanted[key])) return true;
  if (wanted[key] === undefined && kind.computed.includes(key)) return false;
  return !(kind.same?.[key] ?? equal)(state[key], wanted[key], wanted);
}

/** Names each changed key of a map, or `replaceOnChanges` could not single out one label. */
function detail(path: string, before: Value, after: Value): Change[] {
  if (!isObject(before) || !isObject(after)) {
    return [{ path, kind: before === undefined ? "add" : after === undefined ? "delete" : "update" }];
  }
  return Object.keys({ ...before, ...after })
    .filter((key) => !equal(before[key], after[key]))
    .flatMap((key) => detail(`${path}[${JSON.stringify(key)}]`, before[key], after[key]));
}

/** Compares the inputs with the outputs in the state, and not with the old inputs, so a refresh reveals drift. */
function plan(kind: AnyKind, { olds, news, ignoreChanges }: DiffRequest) {
  const state = reveal(olds);
  const wanted = valid(kind.inputs, news);
  const changes: Change[] = [];
  const changed: Props = {};
  for (const path of Object.keys(wanted)) {
    if (ignoreChanges.includes(path) || ignoreChanges.includes("*")) wanted[path] = state[path];
    else if (differs(kind, path, state, wanted)) {
      const replace = kind.replaces.includes(path) && !kind.harmless?.[path]?.(state[path], wanted[path]);
      changed[path] = wanted[path];
      changes.push(...detail(path, state[path], wanted[path]).map((change) => ({ ...change, replace })));
    }
  }
  const expired = kind.expired?.(state, wanted);
  if (expired) changes.push({ path: expired, kind: "update", replace: true });
  return { state, wanted, changed, changes };
}

const marked = (kind: AnyKind, outputs: Props, model: Props): Props =>
  mapValues(markLike(outputs, model), (value, key) => (kind.secrets?.includes(key) ? secret(value) : value));

const isFramework = (kind: AnyKind): boolean => kind.autoName === "framework";

/** For a resource of the plugin framework, the id is one of the outputs. */
const outputsOf = (kind: AnyKind, { id, outputs }: Created): Props =>
  isFramework(kind) && id ? { ...outputs, id } : outputs;

/** The bridge hands a resource of the plugin framework its stored outputs, and not the id that the engine gives. */
function idOf(kind: AnyKind, { id, olds, oldInputs }: Existing): string {
  if (!isFramework(kind)) return id;
  // A sandbox from before ids were among the outputs has stored others that no input gave.
  const isEarlier = Object.keys(olds).some((key) => !(key in oldInputs));
  return String(olds.id ?? (isEarlier ? id : ""));
}

async function create(kind: AnyKind, inputs: Props, preview: boolean): Promise<Created> {
  const wanted = valid(kind.inputs, inputs);
  const finish = (made: Created) => ({
    ...made,
    outputs: marked(kind, { ...wanted, ...outputsOf(kind, made) }, inputs),
  });
  if (preview) {
    return finish({ id: "", outputs: Object.fromEntries(kind.computed.map((key) => [key, wanted[key] ?? UNKNOWN])) });
  }
  try {
    return finish(await kind.create(wanted));
  } catch (error) {
    if (!(error instanceof PartialFailure)) throw error;
    // The bridge discards what the plugin framework has saved of a create that failed.
    throw isFramework(kind) ? new Error(error.message) : new PartialFailure(error.message, finish(error.resource));
  }
}

async function refresh(kind: AnyKind, request: Existing): Promise<ReadResult | undefined> {
  const { olds, oldInputs } = request;
  const id = idOf(kind, request);
  const found = kind.read ? await kind.read(id, reveal(olds)) : { id, outputs: {} };
  if (!found) return undefined;
  const state = { ...reveal(olds), ...outputsOf(kind, found) };
  const { values } = parse(kind.inputs, oldInputs);
  const drifted = (key: string) => key in found.outputs && differs(kind, key, state, values);
  const inputs = mapValues(oldInputs, (value, key) => (drifted(key) ? markLike(state[key], value) : value));
  return { id: found.id, outputs: marked(kind, state, olds), inputs };
}

async function adopt(kind: AnyKind, { id, type }: Existing): Promise<ReadResult | undefined> {
  if (!kind.import) throw new Error(`${type} does not support import`);
  const found = await kind.import(id);
  if (!found) return undefined;
  const outputs = marked(kind, { ...parse(kind.inputs, {}).values, ...outputsOf(kind, found) }, {});
  const given = Object.keys(kind.inputs).filter((key) => outputs[key] !== 0 && outputs[key] !== "");
  return { id: found.id, outputs, inputs: Object.fromEntries(given.map((key) => [key, outputs[key]])) };
}

interface Bridged {
  name: string;
  version: string;
  /** By class name, such as `RandomPassword`. */
  kinds: Record<string, AnyKind>;
  /** By function name, such as `getZone`. */
  lookups?: Record<string, AnyLookup>;
  config?: Record<string, z.ZodType>;
}

export function bridge({ name, version, kinds, lookups = {}, config = {} }: Bridged): Provider {
  function find<T>(table: Record<string, T>, token: string): T {
    const tokenOf = (key: string) => `${name}:index/${key.charAt(0).toLowerCase()}${key.slice(1)}:${key}`;
    const entry = Object.entries(table).find(([key]) => tokenOf(key) === token);
    if (entry) return entry[1];
    const known = Object.keys(table).join(", ") || "none";
    throw new Error(`the sandbox's ${name} stand-in does not know ${token}. Of its kind it knows: ${known}`);
  }

  return {
    version,
    checkConfig({ news }) {
      const { version: _version, pluginDownloadURL: _url, __internal, ...settings } = news;
      return { inputs: news, failures: parse(config, settings).failures };
    },
    check(request) {
      const kind = find(kinds, request.type);
      const inputs = named(kind, request);
      const { values, failures } = parse(kind.inputs, inputs);
      const reason = failures.length === 0 && !hasUnknown(values) && kind.conflict?.(values);
      return { inputs, failures: reason ? [{ reason }] : failures };
    },
    diff(request) {
      const kind = find(kinds, request.type);
      const { changes } = plan(kind, request);
      const ownName = kind.autoName === "sdk" && !isAutoNamed(request.news);
      return { changes, deleteBeforeReplace: ownName && changes.some((change) => change.replace) };
    },
    create: ({ type, inputs, preview }) => create(find(kinds, type), inputs, preview),
    async update(request) {
      const kind = find(kinds, request.type);
      const { state, wanted, changed } = plan(kind, request);
      const outputs = request.preview ? {} : await kind.update?.(idOf(kind, request), wanted, state);
      return marked(kind, { ...state, ...changed, ...outputs }, request.news);
    },
    read(request) {
      const kind = find(kinds, request.type);
      return Object.keys(request.olds).length > 0 ? refresh(kind, request) : adopt(kind, request);
    },
    delete(request) {
      const kind = find(kinds, request.type);
      return kind.delete?.(idOf(kind, request), reveal(request.olds));
    },
    invoke(token, args) {
      const { inputs, call } = find(lookups, token);
      return call(valid(inputs, args));
    },
  };
}
