import { CroftError, messageOf, type Problem, refuse } from "../core/errors";
import { httpRequest } from "../core/http";
import { ambientKubeconfig, readKubeconfig } from "../core/kubernetes/kubeconfig";
import { fromJson } from "../core/planned";
import { unknownKey } from "../core/schema/suggest";

export interface ApiAnswer {
  status: number;
  body: unknown;
}

/** Someone who calls the Kubernetes API, with their own credentials. Keep one for each user. */
export interface Caller {
  /** Sends a request, and returns the answer whatever its status. `path` holds any query. */
  request(method: "GET" | "POST", path: string, body?: object): Promise<ApiAnswer>;
  /** Where to look if the caller may not list across the cluster. */
  namespaces?: readonly string[];
  /** Where to look if it has no `namespaces`, and may not list those either. */
  defaultNamespace?: string;
}

export interface CallerOptions {
  /**
   * The path or the contents of a kubeconfig.
   * @default the one that kubectl would use
   */
  kubeconfig?: string;
  /**
   * The kubeconfig's context to use.
   * @default the current one
   */
  context?: string;
  /**
   * A bearer token to use instead of the kubeconfig's credentials, such as the token of an incoming request. If the key
   * is present but its value is empty or undefined, every request is refused.
   */
  token?: string;
  /**
   * The namespaces to search when the caller may not list cluster-wide. By default, Croft searches the namespaces that
   * the caller may list, or else the context's namespace.
   */
  namespaces?: readonly string[];
}

const TIMEOUT = 30_000;

const isText = (value: unknown): boolean => typeof value === "string" && value.trim() !== "";

/** What an option holds, in words that never quote it. */
function described(value: unknown): string {
  if (typeof value === "string") return isText(value) ? "other text" : "blank text";
  return value === undefined || value === null ? String(value) : `a value of type ${typeof value}`;
}

const OPTIONS: Record<keyof CallerOptions, { rule: string; passes(value: unknown): boolean }> = {
  kubeconfig: { rule: "a kubeconfig's path or text", passes: isText },
  context: { rule: "a context's name", passes: isText },
  // It is a visitor's input, so each request judges it, as the server judges a wrong one.
  token: { rule: "a token", passes: () => true },
  namespaces: { rule: "a list of names", passes: (value) => Array.isArray(value) && value.every(isText) },
};

/** Each default is the server's own access, so an option that is misspelt or has no value must not fall back to it. */
function checkOptions(options: unknown): Problem[] {
  if (typeof options !== "object" || options === null) {
    return [{ path: [], message: `got ${described(options)}, but takes an object`, fix: "write it like { token }" }];
  }
  const known = Object.keys(OPTIONS);
  const unknown = Object.keys(options).filter((key) => !known.includes(key));
  const wrong = Object.entries(OPTIONS).flatMap(([key, { rule, passes }]) => {
    const value: unknown = Reflect.get(options, key);
    if (!(key in options) || passes(value)) return [];
    const fix = "give it a value, or leave the key out to use the default";
    return [{ path: [key], message: `got ${described(value)}, but must be ${rule}`, fix }];
  });
  return [...unknown.map((key) => unknownKey([], key, known)), ...wrong];
}

function checkedToken(token: unknown): string {
  if (typeof token === "string" && /^[!-~]+$/.test(token.trim())) return token.trim();
  throw new CroftError(
    `The caller's token is empty or invalid (got ${described(token)}), so nothing was sent.\n` +
      '    fix: pass the token alone, without "Bearer"; to use the kubeconfig\'s own credentials, leave the key out',
  );
}

/** A caller from a kubeconfig. An option gets its default only where its key is left out. */
export function kubeCaller(options: CallerOptions = {}): Caller {
  refuse("kubeCaller", checkOptions(options));
  const { kubeconfig = ambientKubeconfig(), context, namespaces, token } = options;
  const namesToken = "token" in options;
  const connection = readKubeconfig(kubeconfig, { context });
  return {
    namespaces,
    defaultNamespace: connection.namespace,
    async request(method, path, body) {
      const access = await connection.options(namesToken ? checkedToken(token) : undefined);
      const headers = { ...access.headers, "content-type": "application/json" };
      const request = { ...access, method, headers, body: JSON.stringify(body), timeout: TIMEOUT };
      const answer = await httpRequest(connection.server + path, request).catch((error: unknown) => {
        throw new CroftError(`Cannot reach the API server at ${connection.server}: ${messageOf(error)}`);
      });
      // A proxy's answer may be no JSON.
      const json = fromJson(answer.body.toString());
      return { status: answer.status, body: json === undefined ? {} : json };
    },
  };
}
