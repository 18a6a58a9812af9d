// The proxy's log of requests. It has files of its own, so that a busy site pushes nothing else out of the journal.
import { isIP } from "node:net";
import { commandLine, script } from "../formats";
import { nested } from "./routes";

const FOLDER = "/var/log/caddy";

/** Any header may hold a credential, and so may a query. The log of errors quotes requests too. */
export const LOG_FORMAT = nested("format filter", [
  "wrap json",
  ...nested("fields", [
    'request>uri regexp "^\\w+://[^/?]*|\\?.*" ""',
    ...["request>headers", "request>tls", "resp_headers"].map((field) => `${field} delete`),
  ]),
]);

export const ACCESS_LOG = nested("log", [
  ...nested(`output file ${FOLDER}/access.log`, [
    "roll_size 20MiB",
    "roll_keep 9",
    "roll_keep_for 14d",
    "roll_uncompressed",
  ]),
  ...LOG_FORMAT,
]);

export interface Visit {
  time: string;
  address: string;
  method: string;
  host: string;
  path: string;
  /** Null for a websocket, and where the visitor left before any answer. */
  status: number | null;
  /** Of the answer's body. */
  bytes: number;
  seconds: number;
}

interface Line {
  ts: number;
  request: Record<"remote_ip" | "method" | "host" | "uri", string>;
  user_id: string;
  status: number;
  size: number;
  duration: number;
}

export function visitOf(line: string): Visit {
  const { ts, request, user_id: visitor, status, size, duration } = JSON.parse(line) as Line;
  const { remote_ip: peer, method, host, uri } = request;
  const address = isIP(visitor) ? visitor : peer;
  const answer = { status: status || null, bytes: size, seconds: duration };
  return { time: new Date(ts * 1000).toISOString(), address, method, host, path: uri, ...answer };
}

export interface VisitsWanted {
  /** The sites to show, or else those to leave out. */
  domains: readonly string[];
  others: readonly string[];
  lines: number;
  since?: string;
  follow?: boolean;
}

/** What prints the lines on a host. */
export function accessLogCommand({ domains, others, lines, since = "", follow }: VisitsWanted): string {
  const named = domains.length > 0 ? domains : others;
  const words = [FOLDER, String(lines), since, follow ? "yes" : "", domains.length > 0 ? "only" : "but", ...named];
  return commandLine(["bash", "-c", script(__dirname, "access-log.sh"), "croft-logs", ...words]);
}
