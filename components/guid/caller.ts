import https from "node:https";
import { json } from "node:stream/consumers";
import { CroftError, messageOf } from "../core/errors";
import { ambientKubeconfig, type Connection, readKubeconfig } from "../core/kubeconfig";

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
   * A kubeconfig's path or text.
   * @default the one that kubectl would use
   */
  kubeconfig?: string;
  /**
   * The kubeconfig's context to use.
   * @default the current one
   */
  context?: string;
  /** A bearer token to use in the place of the kubeconfig's credentials, such as that of a request being served. */
  token?: string;
  /** The caller's own namespaces. Without them, those that it may list are used, else the context's. */
  namespaces?: readonly string[];
}

const TIMEOUT = 30_000;

class KubeconfigCaller implements Caller {
  readonly #connection: Connection;
  readonly #token: string | undefined;
  readonly namespaces?: readonly string[];
  readonly defaultNamespace?: string;

  constructor({ kubeconfig = ambientKubeconfig(), context, token, namespaces }: CallerOptions) {
    this.#connection = readKubeconfig(kubeconfig, { context });
    this.#token = token;
    this.namespaces = namespaces;
    this.defaultNamespace = this.#connection.namespace;
  }

  request(method: "GET" | "POST", path: string, body?: object): Promise<ApiAnswer> {
    const { server, options } = this.#connection;
    // A client certificate would be taken before the token.
    const own =
      this.#token === undefined
        ? options
        : { ...options, cert: undefined, key: undefined, headers: { authorization: `Bearer ${this.#token}` } };
    const headers = { ...own.headers, "content-type": "application/json" };
    return new Promise<ApiAnswer>((resolve, reject) => {
      const call = https.request(
        server + path,
        { ...own, method, headers, signal: AbortSignal.timeout(TIMEOUT) },
        (response) => {
          json(response).then(
            (answer) => resolve({ status: response.statusCode ?? 0, body: answer }),
            (error: unknown) =>
              error instanceof SyntaxError ? resolve({ status: response.statusCode ?? 0, body: {} }) : reject(error),
          );
        },
      );
      call.on("error", reject).end(body && JSON.stringify(body));
    }).catch((error: unknown) => {
      throw new CroftError(`Cannot reach the API server at ${server}: ${messageOf(error)}`);
    });
  }
}

/** A caller from a kubeconfig. */
export function kubeCaller(options: CallerOptions = {}): Caller {
  return new KubeconfigCaller(options);
}
