import { Agent } from "node:https";
import { httpRequest } from "../../components/core/http";
import type { Connection } from "../../components/core/kubernetes/kubeconfig";
import { retry } from "../../components/core/retry";

export interface ManagedFields {
  manager: string;
  operation: string;
  subresource?: string;
  fieldsV1?: Record<string, unknown>;
}

export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: {
    name: string;
    namespace?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    managedFields?: ManagedFields[];
    uid?: string;
    resourceVersion?: string;
    generation?: number;
  };
  data?: Record<string, string>;
  [field: string]: unknown;
}

/** Enough of an object to find it. */
export type Reference = Pick<KubeObject, "apiVersion" | "kind" | "metadata">;

/** A refusal by the API server. `reason` is the server's own, or `NoKindMatch` for a kind that it does not serve. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }
}

export const isMissing = (error: unknown) => error instanceof ApiError && error.status === 404;

/** For `catch`: something that is not there becomes `undefined`. */
export function unlessMissing(error: unknown): undefined {
  if (!isMissing(error)) throw error;
  return undefined;
}

interface ApiResource {
  name: string;
  kind: string;
  namespaced: boolean;
}

interface Call {
  body?: unknown;
  contentType?: string;
  query?: Record<string, string | false>;
  subresource?: string;
}

const rootOf = (apiVersion: string) => `${apiVersion.includes("/") ? "/apis" : "/api"}/${apiVersion}`;

/** client-go repeats a read whose connection was cut, a second apart. It repeats no write, and none that was refused. */
const READ_PAUSES = Array<number>(10).fill(1000);

/** Talks to an API server about objects of any kind, which it finds through discovery. */
export class KubeClient {
  private readonly agent = new Agent({ keepAlive: true, maxSockets: 16 });
  private readonly discovered = new Map<string, Promise<ApiResource[]>>();

  constructor(readonly connection: Connection) {}

  async request<Result>(method: string, path: string, { body, contentType, query }: Call = {}): Promise<Result> {
    const access = await this.connection.options();
    const given = Object.entries(query ?? {}).filter((pair): pair is [string, string] => !!pair[1]);
    const headers = { ...access.headers, "content-type": contentType ?? "application/json" };
    const options = { ...access, method, headers, agent: access.agent ?? this.agent, body: JSON.stringify(body) };
    const { status, body: bytes } = await retry(
      () => httpRequest(`${this.connection.server}${path}?${new URLSearchParams(given)}`, options),
      { pauses: method === "GET" ? READ_PAUSES : [] },
      ({ code }) => code === "ECONNRESET",
    );
    const text = bytes.toString();
    const answer = (/^[{[]/.test(text) ? JSON.parse(text) : { message: text }) as Record<string, string>;
    if (status >= 300) throw new ApiError(status, answer.reason ?? "", answer.message ?? `HTTP ${status}`);
    return answer as Result;
  }

  /** How the server serves a kind. A miss is looked up again, since its CRD may be new. */
  async resourceOf({ apiVersion, kind }: Pick<Reference, "apiVersion" | "kind">): Promise<ApiResource | undefined> {
    const match = (resource: ApiResource) => resource.kind === kind && !resource.name.includes("/");
    const known = (await this.discovered.get(apiVersion)?.catch(() => []))?.find(match);
    if (known) return known;
    const listing = this.request<{ resources: ApiResource[] }>("GET", rootOf(apiVersion))
      .catch(unlessMissing)
      .then((list) => list?.resources ?? []);
    this.discovered.set(apiVersion, listing);
    return (await listing).find(match);
  }

  /** Calls the object's own address; a POST goes to its collection. */
  async call(method: string, object: Reference, call: Call = {}): Promise<KubeObject> {
    const { apiVersion, kind, metadata } = object;
    const resource = await this.resourceOf(object);
    if (!resource) throw new ApiError(404, "NoKindMatch", `no matches for kind "${kind}" in version "${apiVersion}"`);
    const segments = [
      ...(resource.namespaced ? ["namespaces", metadata.namespace || "default"] : []),
      resource.name,
      ...(method === "POST" ? [] : [metadata.name]),
      ...(call.subresource ? [call.subresource] : []),
    ];
    return this.request(method, `${rootOf(apiVersion)}/${segments.map(encodeURIComponent).join("/")}`, call);
  }

  find(object: Reference): Promise<KubeObject | undefined> {
    return this.call("GET", object).catch(unlessMissing);
  }

  /** Server-side apply. */
  apply(object: Reference, fieldManager: string, { force = false, dryRun = false } = {}): Promise<KubeObject> {
    const query = { fieldManager, force: force && "true", dryRun: dryRun && "All" };
    return this.call("PATCH", object, { body: object, contentType: "application/apply-patch+yaml", query });
  }

  close(): void {
    this.agent.destroy();
  }
}
