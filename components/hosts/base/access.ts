// Who may visit a slot's sites, and how much they may send.
import type { Input } from "@pulumi/pulumi";
import { encodeBase64, hashSync } from "bcryptjs";
import { digest } from "../../core/names";
import type { Slot } from "../slot";
import { type HostFile, template } from "../workload";
import { ACCESS_RULES, nested, PROXY_UNIT, textOf } from "./routes";

export interface SiteAccess {
  /** Whether nobody may. */
  closed?: boolean;
  from?: readonly string[];
  logins?: readonly { username: string; password: Input<string> }[];
  maxBodyBytes?: number;
}

/** The salt follows from the site and the user, so that the file changes only with the password. */
function hashOf(password: string, owner: string): string {
  return hashSync(password, `$2b$10$${encodeBase64(Buffer.from(digest(owner), "hex"), 16)}`);
}

const basicAuth = (logins: readonly { username: string; password: string }[], site: string): string[] => [
  ...nested(
    "basicauth",
    logins.map(({ username, password }) => `${username} ${hashOf(password, `${site} ${username}`)}`),
  ),
  "request_header -Authorization",
];

/** A body that states its length is refused before the app sees any of it. */
const bodyLimit = (bytes: number): string[] => [
  `@long expression \`{header.Content-Length} != "" && int({header.Content-Length}) > ${bytes}\``,
  "respond @long 413",
  ...nested("request_body", [`max_size ${bytes}`]),
];

/**
 * The rules hold for every name that leads to one of `upstreams`. A closed service has no such name, and still has a rule: its
 * first name is there a moment before Caddy has read the rules that come with it. `site` tells it from all others.
 */
export function accessFiles(slot: Slot, site: string, upstreams: readonly number[], access: SiteAccess): HostFile[] {
  const { closed, from, logins = [], maxBodyBytes } = access;
  if (upstreams.length === 0 || !(closed || from || logins.length > 0 || maxBodyBytes)) return [];
  const matcher = `@croft${slot.suffix}`;
  const content = template({ logins: [...logins] }, (known) =>
    textOf([
      [`${matcher} vars {upstream} ${upstreams.map((port) => `127.0.0.1:${port}`).join(" ")}`],
      nested(`route ${matcher}`, [
        ...(closed ? ["respond 404"] : []),
        // The header holds the visitor's true address alone by now.
        ...(from ? [`@others not remote_ip forwarded ${from.join(" ")}`, "respond @others Forbidden 403"] : []),
        ...(logins.length > 0 ? basicAuth(known.logins, site) : []),
        ...(maxBodyBytes ? bodyLimit(maxBodyBytes) : []),
      ]),
    ]),
  );
  const path = ACCESS_RULES.replace("*", `croft${slot.suffix}`);
  return [{ path, content, secret: logins.length > 0, group: "caddy", restarts: PROXY_UNIT }];
}
