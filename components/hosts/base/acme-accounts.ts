// The ACME accounts in Caddy's storage.
import { unescape } from "node:querystring";
import { LETS_ENCRYPT } from "../domains/certificate-limits";
import { envFile, script } from "../formats";
import type { HostsConfig } from "../settings-schema";
import type { HostFile } from "../workload";

/** After a failure at Let's Encrypt, Caddy orders there again only once an order here has passed. */
const STAGING = "https://acme-staging-v02.api.letsencrypt.org/directory";
export const PREPARE_ACCOUNTS = "/usr/local/lib/croft/acme-accounts.sh";

/** Caddy's rule for making text into a file name. */
const fileName = (text: string): string =>
  text
    .toLowerCase()
    .trim()
    .replaceAll(" ", "_")
    .replaceAll("+", "_plus_")
    .replaceAll("*", "wildcard_")
    .replaceAll(":", "-")
    .replaceAll("..", "")
    .replace(/[^\w@.-]/g, "");

function issuerFolder(directory: string): string {
  const [host, ...segments] = directory.slice("https://".length).split("/");
  const path = unescape(segments.join("/"))
    .replace(/[/\\]/g, "-")
    .replace(/^-+|-+$/g, "");
  return fileName([host, path].filter(Boolean).join("-"));
}

/** Where Caddy keeps each account that it may use, below its storage. It adds `.key` and `.json`. */
export function accountPaths({ directory = LETS_ENCRYPT, email = "default" }: HostsConfig["acme"] = {}): string[] {
  const user = `${fileName(email)}/${fileName(email.replace(/@.*/, ""))}`;
  const issuers = directory === LETS_ENCRYPT ? [directory, STAGING] : [directory];
  return issuers.map((issuer) => `acme/${issuerFolder(issuer)}/users/${user}`);
}

/** The script at `PREPARE_ACCOUNTS` and its settings, for the unit that runs it. */
export function accountFiles(acme: HostsConfig["acme"], storage: string, restarts: string): HostFile[] {
  const settings = envFile({
    ACCOUNTS: accountPaths(acme).map((path) => `${storage}/${path}`),
    UNREGISTERED: JSON.stringify(acme?.email ? { contact: [`mailto:${acme.email.toLowerCase()}`] } : {}),
  });
  return [
    { path: "/etc/croft/acme-accounts.env", content: settings, restarts },
    { path: PREPARE_ACCOUNTS, content: script(__dirname, "acme-accounts.sh"), restarts },
  ];
}
