import { randomUUID } from "node:crypto";
import { CroftError } from "../core/errors";
import type { ApiAnswer, Caller } from "./caller";

/** A kind of resource, as its path names it. */
export interface ResourceType {
  /** Such as `v1` or `apps/v1`. */
  apiVersion: string;
  /** Such as `configmaps`. */
  plural: string;
}

export interface KubernetesObject {
  metadata: { name: string; namespace: string; annotations?: Record<string, string>; [field: string]: unknown };
  [field: string]: unknown;
}

type List = { apiVersion?: string; kind?: string; items: KubernetesObject[] };

export interface GuidLocatorOptions {
  /**
   * The maximum number of GUIDs in the cache. The least recently used GUID is evicted first.
   * @default 10000
   */
  capacity?: number;
}

/** More than one object bears a GUID. */
export class DuplicateGuidError extends CroftError {
  constructor(
    readonly guid: string,
    readonly namespaces: readonly string[],
  ) {
    super(`The GUID ${guid} is not unique: it is in the namespaces ${namespaces.join(", ")}. Delete all but one.`);
  }
}

const PARALLEL_REQUESTS = 16;

function apiError({ status, body }: ApiAnswer): CroftError {
  return new CroftError(
    `The API server answered ${status}: ${(body as { message?: string } | null)?.message ?? "no reason given"}`,
  );
}

/** A list's items, or undefined where the caller may not list. */
function itemsOf(answer: ApiAnswer): KubernetesObject[] | undefined {
  if (answer.status === 403) return undefined;
  if (answer.status !== 200) throw apiError(answer);
  const { apiVersion, kind = "", items } = answer.body as List;
  // The items of a built-in kind's list lack these two, which the object has when it is read alone.
  return items.map((item) => ({ apiVersion, kind: kind.replace(/List$/, ""), ...item }));
}

/**
 * Finds resources of one type by the GUID that names them, and remembers which namespace each is in.
 *
 * It keeps no object, and returns only what the API server gave to the caller's own credentials. So one locator may
 * serve many users.
 *
 * @example
 * const apps = new GuidLocator({ apiVersion: "v1", plural: "configmaps" });
 * const app = await apps.get(guid, kubeCaller());
 */
export class GuidLocator {
  readonly #type: ResourceType;
  readonly #capacity: number;
  /** In order of use, the oldest first. */
  readonly #namespaces = new Map<string, string>();
  /** By caller, as two callers may not see the same. */
  readonly #searches = new WeakMap<Caller, Map<string, Promise<KubernetesObject | undefined>>>();

  constructor(type: ResourceType, { capacity = 10_000 }: GuidLocatorOptions = {}) {
    if (!Number.isInteger(capacity) || capacity < 1)
      throw new CroftError(`A locator's capacity must be 1 or more, and is ${capacity}.`);
    if (!/^([a-z0-9][a-z0-9.-]*\/)?v\w+$/.test(type.apiVersion) || !/^[a-z0-9][a-z0-9-]*$/.test(type.plural)) {
      throw new CroftError(
        `"${type.apiVersion}" and "${type.plural}" are not a valid resource type. Write them like apps/v1 and deployments.`,
      );
    }
    this.#type = type;
    this.#capacity = capacity;
  }

  /** How many GUIDs it remembers. */
  get size(): number {
    return this.#namespaces.size;
  }

  /** The object, or undefined if there is none that the caller can read. A known GUID costs one GET. */
  async get(guid: string, caller: Caller): Promise<KubernetesObject | undefined> {
    // Nothing can bear such a name, and it must not reach a path or a selector.
    if (!/^[a-z0-9][a-z0-9.-]{0,252}$/.test(guid)) return undefined;
    const namespace = this.#namespaces.get(guid);
    if (namespace !== undefined) {
      const answer = await caller.request("GET", this.#path(namespace, guid));
      if (answer.status === 200) {
        this.remember(guid, namespace);
        return answer.body as KubernetesObject;
      }
      if (answer.status !== 404 && answer.status !== 403) throw apiError(answer);
      // A refusal says nothing of the entry, which may serve other callers well.
      if (answer.status === 404 && this.#namespaces.get(guid) === namespace) this.#namespaces.delete(guid);
    }
    const searches = this.#searches.get(caller) ?? new Map<string, Promise<KubernetesObject | undefined>>();
    const search = searches.get(guid) ?? this.#search(guid, caller).finally(() => searches.delete(guid));
    this.#searches.set(caller, searches.set(guid, search));
    return structuredClone(await search);
  }

  /** Creates an object, and remembers where. With no name it gets a random GUID, after `prefix`. */
  async create(
    object: { metadata: { namespace: string; name?: string; [field: string]: unknown }; [field: string]: unknown },
    caller: Caller,
    { prefix = "" }: { prefix?: string } = {},
  ): Promise<KubernetesObject> {
    const { namespace, name = prefix + randomUUID() } = object.metadata;
    const answer = await caller.request("POST", this.#path(namespace), {
      ...object,
      metadata: { ...object.metadata, name },
    });
    if (answer.status >= 300) throw apiError(answer);
    this.remember(name, namespace);
    return answer.body as KubernetesObject;
  }

  /** Notes where an object is that was created some other way. */
  remember(guid: string, namespace: string): void {
    this.#namespaces.delete(guid);
    this.#namespaces.set(guid, namespace);
    const [oldest = ""] = this.#namespaces.keys();
    if (this.#namespaces.size > this.#capacity) this.#namespaces.delete(oldest);
  }

  async #search(guid: string, caller: Caller): Promise<KubernetesObject | undefined> {
    const selector = `?fieldSelector=${encodeURIComponent(`metadata.name=${guid}`)}`;
    const found =
      itemsOf(await caller.request("GET", this.#path() + selector)) ?? (await this.#searchOwn(guid, caller));
    const namespaces = found.map(({ metadata }) => metadata.namespace);
    if (found.length > 1) throw new DuplicateGuidError(guid, namespaces);
    // A cluster-wide object has no namespace to remember.
    if (namespaces[0] !== undefined) this.remember(guid, namespaces[0]);
    return found[0];
  }

  /** Asks each of the caller's namespaces by name, which needs no right to list. */
  async #searchOwn(guid: string, caller: Caller): Promise<KubernetesObject[]> {
    const listed = async (): Promise<string[] | undefined> =>
      itemsOf(await caller.request("GET", "/api/v1/namespaces"))?.map(({ metadata }) => metadata.name);
    const own = caller.namespaces ?? (await listed()) ?? (caller.defaultNamespace && [caller.defaultNamespace]);
    if (!own)
      throw new CroftError(
        `The caller may list neither ${this.#type.plural} across the cluster, nor namespaces. Give the namespaces to search.`,
      );
    const namespaces = [...new Set(own)];
    const answers: ApiAnswer[] = [];
    for (let start = 0; start < namespaces.length; start += PARALLEL_REQUESTS) {
      const batch = namespaces.slice(start, start + PARALLEL_REQUESTS);
      answers.push(
        ...(await Promise.all(batch.map((namespace) => caller.request("GET", this.#path(namespace, guid))))),
      );
    }
    const failed = answers.find(({ status }) => ![200, 403, 404].includes(status));
    if (failed) throw apiError(failed);
    return answers.filter(({ status }) => status === 200).map(({ body }) => body as KubernetesObject);
  }

  #path(namespace?: string, name?: string): string {
    const { apiVersion, plural } = this.#type;
    const scope = namespace === undefined ? "" : `/namespaces/${encodeURIComponent(namespace)}`;
    return `/${apiVersion.includes("/") ? "apis" : "api"}/${apiVersion}${scope}/${plural}${name ? `/${name}` : ""}`;
  }
}
