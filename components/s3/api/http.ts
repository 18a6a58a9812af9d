// Signed requests to an S3 store, with failures put into words.
import { createHash } from "node:crypto";
import type { OutgoingHttpHeaders } from "node:http";
import { isIP } from "node:net";
import type { Duplex } from "node:stream";
import { sign } from "aws4";
import { XMLParser } from "fast-xml-parser";
import { CroftError } from "../../core/errors";
import { type HttpAnswer, httpRequest } from "../../core/http";
import { retry } from "../../core/retry";
import { percentEncode } from "../../core/text";
import type { Endpoint } from "../references";

export interface Store {
  /** Where the store is. */
  endpoint: Endpoint;
  /** The certificate of its CA, in PEM form. */
  ca?: string;
  /** The access key's id. */
  accessKey?: string;
  /** The secret access key. */
  secretKey?: string;
  /** The token that temporary keys come with. */
  sessionToken?: string;
}

/** With `dial`, each request goes through a tunnel. */
export type ReachedStore = Store & { dial?: () => Promise<Duplex> };

export interface Request {
  method: "GET" | "PUT" | "POST" | "DELETE";
  bucket: string;
  key?: string;
  query?: Record<string, string | undefined>;
  body?: string | Buffer;
  /** The longest answer to take. */
  maxBytes?: number;
  /** What the request is for, to follow "Cannot". */
  purpose: string;
}

/** A store's refusal. `code` is S3's, such as NoSuchBucket. */
export class S3Error extends CroftError {
  constructor(
    message: string,
    readonly code: string,
    readonly status: number,
  ) {
    super(message);
  }

  /** True where the store lacks the feature. */
  get unsupported(): boolean {
    return this.status === 501 || ["NotImplemented", "MethodNotAllowed", "UnsupportedOperation"].includes(this.code);
  }
}

/** No answer came, so the store may or may not have done what was asked. */
export class NoAnswer extends CroftError {}

const CONNECT_TIMEOUT = 4_000;
const REQUEST_TIMEOUT = 60_000;
const RETRY_DELAYS = [250, 1000, 2000];
/** For a store that has answered before. Its address is right, so it gets time to come back. */
const OUTAGE_DELAYS = [250, 1000, 2000, 4000, 4000, 4000];
const DROPPED = /ECONNREFUSED|ECONNRESET|EPIPE|EAI_AGAIN/;
const SILENT = /ETIMEDOUT|UNREACH|ENOTFOUND/;
const BUSY = [429, 500, 502, 503, 504];
const LISTS = new Set(["Rule", "Tag", "Contents", "Version", "DeleteMarker"]);
const CORS_LISTS = /^(CORSRule|Allowed(Origin|Method|Header)|ExposeHeader)$/;

const parser = new XMLParser({
  parseTagValue: false,
  trimValues: false,
  htmlEntities: true,
  isArray: (tag, path) => LISTS.has(tag) || CORS_LISTS.test(tag) || String(path) === "DeleteResult.Error",
});

/** The content of a document's root element. */
export function parseXml<T>(text: string): Partial<T> {
  const root = Object.entries(parser.parse(text) as object).find(([tag]) => !/^[?#]/.test(tag))?.[1] as unknown;
  return typeof root === "object" && root !== null ? root : {};
}

async function exchange(store: ReachedStore, request: Request): Promise<HttpAnswer> {
  const { endpoint, ca, accessKey, secretKey, sessionToken, dial } = store;
  const { method, bucket, key, body = "" } = request;
  const inHost = endpoint.accessStyle === "virtualHosted" && !isIP(endpoint.host);
  const query = Object.entries(request.query ?? {}).flatMap(([name, value]) =>
    value === undefined ? [] : [`${name}=${percentEncode(value)}`],
  );
  const segments = [...(inHost ? [] : [bucket]), ...(key?.split("/") ?? [])].map(percentEncode);
  const path = `/${segments.join("/")}${query.length > 0 ? `?${query.join("&")}` : ""}`;
  const prefix = inHost ? `${bucket}.` : "";
  const headers: OutgoingHttpHeaders = { Host: prefix + new URL(endpoint.url).host };
  if (method === "PUT" || method === "POST") {
    const objectType = key?.endsWith(".json") ? "application/json" : "application/octet-stream";
    headers["Content-Type"] = key ? objectType : "application/xml";
    headers["Content-Length"] = Buffer.byteLength(body);
    headers["Content-MD5"] = createHash("md5").update(body).digest("base64");
  }
  const signed =
    accessKey && secretKey
      ? sign(
          { service: "s3", region: endpoint.region, method, path, headers, body },
          { accessKeyId: accessKey, secretAccessKey: secretKey, sessionToken },
        )
      : { headers };

  const tunnel = await dial?.();
  const host = isIP(endpoint.host) === 6 ? `[${endpoint.host}]` : prefix + endpoint.host;
  return httpRequest(`${endpoint.tls === "none" ? "http" : "https"}://${host}:${endpoint.port}`, {
    method,
    // Apart from the URL, whose parser would resolve a key's "..".
    path,
    headers: signed.headers,
    body,
    ca: endpoint.tls === "ca" ? ca : undefined,
    rejectUnauthorized: endpoint.tls !== "unverified",
    timeout: REQUEST_TIMEOUT,
    // Reading is quick on a live store, while writing may take a while.
    silence: { connecting: CONNECT_TIMEOUT, connected: method === "GET" ? 2 * CONNECT_TIMEOUT : REQUEST_TIMEOUT },
    maxBytes: request.maxBytes,
    ...(tunnel && { createConnection: () => tunnel, silence: undefined }),
  }).finally(() => tunnel?.destroy());
}

function networkCause({ endpoint }: Store, { code = "", message }: NodeJS.ErrnoException): string {
  const elsewhere = "If only workloads can reach that address, give the connection a management endpoint.";
  if (code === "ECONNREFUSED") return `the connection was refused. Check the host and port. ${elsewhere}`;
  if (code === "ECONNRESET" || code === "EPIPE") return `the connection was cut (${code}).`;
  if (code === "ENOTFOUND" || code === "EAI_AGAIN") return `the host name does not resolve. ${elsewhere}`;
  if (/ETIMEDOUT|ABORT_ERR|UNREACH/.test(code))
    return `it does not answer (${code}). Check the host and port. ${elsewhere}`;
  if (code === "EPROTO" || code.startsWith("ERR_SSL")) return `it does not speak TLS. For plain HTTP, set "tls: none".`;
  if (code === "ERR_TLS_CERT_ALTNAME_INVALID") return `its certificate is for another name (${message}).`;
  if (code === "CERT_HAS_EXPIRED") return "its certificate has expired.";
  if (!/CERT|UNABLE_TO_/.test(code)) return `${message || code}.`;
  return endpoint.tls === "ca"
    ? `its certificate is not signed by the CA given in "tls" (${message}). Give the store's CA.`
    : `its certificate is not signed by a public CA (${message}). Give the store's CA as "tls: { ca }".`;
}

function refusal(store: Store, status: number, text: string): { code: string; cause: string } {
  const error = /<Error[ >]/.test(text) ? parseXml<{ Code: string; Message: string; Region: string }>(text) : {};
  const code = error.Code ?? `HTTP ${status}`;
  // Stores quote the access key, which Croft treats as a secret, and the token.
  const strike = (words: string): string =>
    words.replaceAll(store.sessionToken || "\0", "[secret]").replaceAll(store.accessKey ?? "\0", "[secret]");
  const said = (error.Message === undefined ? strike(text).slice(0, 200) : strike(error.Message)).trim();
  const explained = (cause: string) => ({ code, cause: `${cause} (${code}: ${said})` });
  if (/AuthorizationHeaderMalformed|InvalidRegion|LocationConstraint|PermanentRedirect/.test(code)) {
    const expected = error.Region && error.Region !== store.endpoint.region ? ` to "${error.Region}"` : "";
    return explained(`the region "${store.endpoint.region}" is wrong. Set the connection's region${expected}.`);
  }
  const unknownKey = code === "InvalidAccessKeyId" || (/no such key/i.test(said) && status === 403);
  const badToken = /^(ExpiredToken|InvalidToken|TokenRefreshRequired)/.test(code);
  // MinIO forgets temporary keys once they have expired.
  if (store.sessionToken && (badToken || unknownKey)) {
    return explained(
      "the temporary keys have expired, or the session token does not belong to them. Run pulumi up with new keys and no " +
        "other change: a refresh, a deletion and croft's commands use the keys of the last pulumi up.",
    );
  }
  if (badToken) return explained("the keys are temporary. Also give their sessionToken.");
  if (unknownKey) return explained("the store does not know the access key.");
  if (code === "SignatureDoesNotMatch" || /invalid signature/i.test(said)) return explained("the secret key is wrong.");
  if (code === "RequestTimeTooSkewed") return explained("this machine's clock is off.");
  if (status === 403 && store.accessKey)
    return explained("the key lacks the permission, or the bucket is someone else's.");
  if (status === 403) return explained("it is not allowed without credentials. Give the connection keys.");
  if (/HTTP request to an HTTPS/i.test(said))
    return explained('it expects TLS. Remove "tls: none", or use an https URL.');
  return explained("the store refused.");
}

/** The URLs of the stores whose last request got an answer. */
const answering = new Set<string>();

/** What a request that is sent again is told where an earlier one, whose answer was lost, has done the work. */
function isDone({ method, key, query }: Request, code: string): boolean {
  if (key !== undefined || query !== undefined) return false;
  return code === (method === "PUT" ? "BucketAlreadyOwnedByYou" : method === "DELETE" && "NoSuchBucket");
}

/** Sends a request and returns the answer's body. A dropped connection or a busy store is tried again, briefly. */
export async function sendBytes(store: ReachedStore, request: Request): Promise<Buffer> {
  const { url } = store.endpoint;
  const failed = `Cannot ${request.purpose} at ${url}:`;
  const known = answering.has(url);
  const isTransient = (error: NodeJS.ErrnoException): boolean =>
    error instanceof S3Error
      ? BUSY.includes(error.status)
      : DROPPED.test(error.code ?? "") || (known && SILENT.test(error.code ?? ""));
  const attempt = async (retries: number): Promise<Buffer> => {
    const { status, body } = await exchange(store, request);
    answering.add(url);
    if (status < 300) return body;
    const { code, cause } = refusal(store, status, body.toString());
    if (retries > 0 && isDone(request, code)) return Buffer.alloc(0);
    throw new S3Error(`${failed} ${cause}`, code, status);
  };
  return retry(attempt, { pauses: known ? OUTAGE_DELAYS : RETRY_DELAYS }, isTransient).catch((error: Error) => {
    if (error instanceof S3Error) throw error;
    answering.delete(url);
    throw new NoAnswer(`${failed} ${networkCause(store, error)}`);
  });
}

export async function send(store: ReachedStore, request: Request): Promise<string> {
  return (await sendBytes(store, request)).toString();
}
