// A loopback proxy in front of the sandbox's MinIO that adds the habits of cloud stores. It checks no signature.
import { sign } from "aws4";
import { createHash } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { httpRequest } from "../../components/core/http";
import { minio } from "./s3";

/** Times are in milliseconds, by `performance.now`. */
export interface Habits {
  /** For how long a new bucket answers NoSuchBucket, as at Hetzner and AWS. */
  hidden?: number;
  /** For how long tags, versioning and rules read as they were before a write, as at AWS. */
  stale?: number;
  /** Within those times, some answers are up to date. */
  flickers?: boolean;
  /** As at Backblaze B2: an expiry needs a rule for delete markers beside it, and each action reads back as a rule. */
  paired?: boolean;
  /** No bucket tags, as at Hetzner, and no list of versions either, as at R2. */
  untagged?: boolean;
  /** The only region in which it creates buckets. */
  location?: string;
  /** Creating a bucket that one has already succeeds, as in AWS's us-east-1. */
  recreates?: boolean;
}

export interface LaggingStore {
  url: string;
  /** May be changed at any time. */
  habits: Habits;
  /** Each request but a GET, such as `PUT lifecycle` or `DELETE bucket`. */
  writes: string[];
  /** The region that the last request was signed for. */
  region?: string;
  /** Makes a bucket count as new again, and its settings as just written. */
  relapse(bucket: string): void;
  close(): void;
}

interface Answer {
  status: number;
  text: string;
}

/** Whether each answer in turn is up to date, in a store that flickers. */
const FLICKER = [true, false, false, true, true, false, true, false, false, false, true];
const ACTIONS = /<(Expiration|NoncurrentVersionExpiration|AbortIncompleteMultipartUpload)>.*?<\/\1>/g;

const refusal = (status: number, code: string, message = code): Answer => ({
  status,
  text: `<Error><Code>${code}</Code><Message>${message}</Message></Error>`,
});
const rulesIn = (xml: string): string[] => xml.match(/<Rule>.*?<\/Rule>/g) ?? [];
const prefixOf = (rule: string): string => /<Prefix>(.*?)</.exec(rule)?.[1] ?? "";

function unpaired(xml: string): string | undefined {
  const prefixes = (tag: string): string[] =>
    rulesIn(xml).flatMap((rule) => (rule.includes(tag) ? prefixOf(rule) : []));
  return prefixes("<Days>").find((prefix) => !prefixes("<ExpiredObjectDeleteMarker>true").includes(prefix));
}

function splitRules(xml: string): string {
  const rules = rulesIn(xml).flatMap((rule) =>
    (rule.match(ACTIONS) ?? []).map(
      (action) => `<Rule><Filter><Prefix>${prefixOf(rule)}</Prefix></Filter><Status>Enabled</Status>${action}</Rule>`,
    ),
  );
  return `<LifecycleConfiguration>${rules.reverse().join("")}</LifecycleConfiguration>`;
}

async function forward(method: string, path: string, body = ""): Promise<Answer> {
  const md5 = createHash("md5").update(body).digest("base64");
  const { headers } = sign(
    {
      host: new URL(minio.url).host,
      service: "s3",
      region: minio.region,
      method,
      path,
      body,
      headers: { "Content-MD5": md5 },
    },
    { accessKeyId: minio.accessKey, secretAccessKey: minio.secretKey },
  );
  const answer = await httpRequest(minio.url + path, { method, headers, ca: minio.ca, body });
  return { ...answer, text: answer.body.toString() };
}

export async function startLaggingStore(habits: Habits): Promise<LaggingStore> {
  /** When each bucket was made, and each setting written, by path. */
  const times = new Map<string, number>();
  const former = new Map<string, Answer>();
  const turns = { hidden: 0, stale: 0 };

  function lags(habit: "hidden" | "stale", path: string): boolean {
    if (performance.now() - (times.get(path) ?? -Infinity) >= (store.habits[habit] ?? 0)) return false;
    return !(store.habits.flickers && FLICKER[turns[habit]++ % FLICKER.length]);
  }

  async function create(path: string, body: string): Promise<Answer> {
    const { location, recreates } = store.habits;
    if (location && !(store.region === location && body.includes(`>${location}<`))) {
      return refusal(400, "LocationConstraintConflict");
    }
    const answer = await forward("PUT", path);
    if (answer.status === 200) times.set(path, performance.now());
    return recreates && answer.status === 409 ? { status: 200, text: "" } : answer;
  }

  async function setting(method: string, path: string, body: string): Promise<Answer> {
    const paired = store.habits.paired && path.includes("?lifecycle");
    const present = await forward("GET", path);
    if (method === "GET") {
      const answer = (lags("stale", path) && former.get(path)) || present;
      return paired && answer.status === 200 ? { status: 200, text: splitRules(answer.text) } : answer;
    }
    const prefix = paired ? unpaired(body) : undefined;
    if (prefix !== undefined) {
      return refusal(400, "MalformedXML", `${prefix} lacks an ExpiredObjectDeleteMarker rule of the same prefix`);
    }
    former.set(path, present);
    times.set(path, performance.now());
    return forward(method, path, body);
  }

  async function answer(request: http.IncomingMessage): Promise<Answer> {
    const { method = "GET", url: path = "/", headers } = request;
    const body = await text(request);
    const [, bucket = "", key, topic] = /^(\/[^/?]*)(\/[^?]+)?\/?(?:\?([\w-]+))?/.exec(path) ?? [];
    const subject = key ? "object" : (topic ?? "bucket");
    store.region = /Credential=[^/]+\/\d+\/([^/]+)/.exec(headers.authorization ?? "")?.[1];
    if (method !== "GET") store.writes.push(`${method} ${subject}`);
    if (method === "PUT" && subject === "bucket") return create(bucket, body);
    if (lags("hidden", bucket)) return refusal(404, "NoSuchBucket");
    if (store.habits.untagged && /^(tagging|versions)$/.test(subject)) return refusal(501, "NotImplemented");
    return (/^(tagging|versioning|lifecycle)$/.test(subject) ? setting : forward)(method, path, body);
  }

  const server = http.createServer((request, response) => {
    answer(request).then(
      ({ status, text }) => response.writeHead(status).end(text),
      (error: Error) => response.destroy(error),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const store: LaggingStore = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    habits,
    writes: [],
    relapse(bucket) {
      for (const path of times.keys()) if (path.split("?")[0] === `/${bucket}`) times.set(path, performance.now());
    },
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
  return store;
}
