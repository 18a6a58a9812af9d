// What a server needs to send alerts, and to watch the other servers.
import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { seconds } from "../../../core/duration";
import type { Scope } from "../../../core/names";
import { isPlainObject } from "../../../core/values";
import { envFile } from "../../formats";
import { template, type Workload } from "../../workload";
import { ALERTS_FILE } from "./places";
import type { alerts, Format } from "./schema";

/** A server, as the others and the messages know it. */
export interface Peer {
  server: string;
  privateAddress: string;
  /** The name of its service, or its own if it is shared. */
  service: string;
}

export interface AlertOptions {
  self: Peer;
  scope: Scope;
  /** All servers of the group. It resolves once the program has declared them. */
  peers(): Promise<Peer[]>;
}

const KNOWN: [Format, RegExp][] = [
  ["slack", /^https:\/\/hooks\.slack(-gov)?\.com\//i],
  // Discord takes Slack's format at such a URL.
  ["slack", /^https:\/\/(\w+\.)?discord(app)?\.com\/api\/[^?]*\/slack(\?|$)/i],
  ["discord", /^https:\/\/(\w+\.)?discord(app)?\.com\/api\//i],
  ["ntfy", /^https?:\/\/([^/]*@)?ntfy\.sh\//i],
];

export const formatOf = (url: string): Format => KNOWN.find(([, pattern]) => pattern.test(url))?.[0] ?? "json";

/** The others, beginning with the one whose name follows this server's. */
export function ringAfter(server: string, all: readonly Peer[]): Peer[] {
  const sorted = [...all].sort((a, b) => (a.server < b.server ? -1 : 1));
  return [...sorted.filter((it) => it.server > server), ...sorted.filter((it) => it.server < server)];
}

type Settings = z.output<typeof alerts>;
type Webhook = Extract<NonNullable<Settings["webhooks"]>[number], { url: unknown }>;

export function alertsWorkload(settings: Settings, { self, scope, peers }: AlertOptions): Partial<Workload> {
  const { webhooks = [], heartbeatUrl, remindEvery = "6h" } = settings;
  const hooks = webhooks.map((it) => (isPlainObject(it) ? it : { url: it }) as Webhook);
  const values = {
    urls: hooks.map(({ url }) => pulumi.secret(url)),
    heartbeat: heartbeatUrl && pulumi.secret(heartbeatUrl),
    all: peers(),
  };
  const content = template(values, ({ urls, heartbeat = "", all }) =>
    envFile({
      CLOUD: scope.cloud,
      ENVIRONMENT: scope.environment,
      STACK: pulumi.getStack(),
      URLS: urls,
      FORMATS: urls.map((url, index) => hooks[index]?.format ?? formatOf(url)),
      HEARTBEAT_URL: heartbeat.replaceAll("{server}", self.server),
      REMIND_SECONDS: seconds(remindEvery),
      PEERS: ringAfter(self.server, all).map((it) => `${it.server} ${it.privateAddress} ${it.service}`),
    }),
  );
  return {
    packages: ["curl", "ca-certificates", "jq", "iputils-ping"],
    files: [{ path: ALERTS_FILE, content, secret: true }],
  };
}
