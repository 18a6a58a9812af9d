/**
 * The harness of the system tests: `npm run test:system [-- NAME]`. Jest runs each file inside a booted sandbox of its own,
 * as its outside client, so any library reaches the guests' public side by name or address, and trusts Pebble's CA.
 * Everything in `./index` works too, but only the files that run-booted.js lists get a cluster.
 *
 *     const project = createProject({ program });   // with `hosts: hostSettings` and a rootDomain under .test
 *     await request("https://web-0.shop.test/");    // { status, text, certificate }; also { address, method, body }
 *     await served(url);                            // the same, asked until it answers 200
 *     await connects(address, 5432);                // whether a TCP port answers the outside client
 *     const web = guest("shop-test-web-0");         // by server name, so it stays good across a replacement
 *     web.server(); web.address(); web.privateAddress();
 *     await web.exec(["systemctl", "is-active", "croft-app"]);  // as root, without SSH; also `web.sh("a | b")`
 *     await web.reboot();                           // orderly, and waits until it is up
 *     await web.kill();                             // a dead VM: Hetzner still lists it
 *     events();                                     // [{ type: "detach", server, volume, mounted }, ...]
 *     await setRecord("shop.elsewhere.test", "A", [web.address()]);  // DNS that no stack owns
 *
 * Images: `appImage("v1" | "v2" | "broken")` names the test app (sandbox/boot/scripts/app.sh lists its paths), which
 * listens on 8080. `privateRegistry` is `{ server, username, password, image }`, the same app behind a login.
 * `dxflrs/garage:v2.2.0` comes through the guests' Docker Hub mirror. For another, from packages that
 * sandbox/boot/root.ts lists, with busybox and the sandbox's CAs in it:
 *
 *     const image = await buildImage("shop:1", {
 *       packages: ["postgresql-client-17", "curl"],
 *       files: { "/www/cgi-bin/row": "#!/bin/sh\n..." },   // text that starts with #! is executable
 *       command: ["httpd", "-f", "-p", "8080", "-h", "/www"],
 *     });
 *
 * CROFT_TEST_KEEP=1 keeps the sandbox's folder, with each guest's console in `logs/` and its disk in `guests/`.
 */
import fs from "node:fs";
import type { IncomingMessage } from "node:http";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import path from "node:path";
import { text } from "node:stream/consumers";
import type { TLSSocket } from "node:tls";
import { type GuestEvent, readEvents } from "../../sandbox/boot/events";
import { enterCommand, leaderOf } from "../../sandbox/boot/guest-files";
import { type ImageSpec, publishImage } from "../../sandbox/boot/images";
import { primaryIpOf } from "../../sandbox/plugins/hcloud/primary-ip";
import { changeProject, readProject } from "../../sandbox/plugins/hcloud/project";
import { eventually, exec, type ExecOptions, sandboxEnv } from "./exec";

export * from "./index";

function variable(name: string): string {
  const value = sandboxEnv[`CROFT_SANDBOX_${name}`];
  if (!value) throw new Error("There is no booted sandbox. Run system tests with: npm run test:system -- FILE");
  return value;
}

const dir = variable("DIR");

/** The `hosts` of a config or a component. Backups' intervals count from now, so that none falls due by chance in a test. */
export const hostSettings = {
  acme: { directory: variable("ACME_URL") },
  backup: { at: new Date().toISOString().slice(11, 16) },
};

export const appImage = (tag: "v1" | "v2" | "broken") => `${variable("REGISTRY")}/app:${tag}`;

export const privateRegistry = {
  server: variable("PRIVATE_REGISTRY"),
  username: variable("PRIVATE_REGISTRY_USERNAME"),
  password: variable("PRIVATE_REGISTRY_PASSWORD"),
  image: `${variable("PRIVATE_REGISTRY")}/app:v1`,
};

/** Builds `REPOSITORY:TAG`, pushes it to the open registry, and returns its full name. */
export const buildImage = (name: string, spec: ImageSpec): Promise<string> =>
  publishImage({ host: variable("REGISTRY") }, name, { ...spec, packages: ["busybox", ...(spec.packages ?? [])] }, dir);

/** What has happened to guests, volumes and networks since the sandbox began, oldest first. */
export const events = (): GuestEvent[] => readEvents(dir);

/** How many accounts Pebble has registered since the sandbox began. */
export const acmeAccounts = (): number =>
  fs.readFileSync(path.join(dir, "logs", "pebble.log"), "utf8").match(/accounts in memory/g)?.length ?? 0;

/** Hetzner's records. */
export const hetzner = () => readProject(dir);

export interface RequestOptions {
  /** Connect here, whatever DNS says. The certificate must still be good for the URL's name. */
  address?: string;
  method?: string;
  body?: string;
  /** In milliseconds. */
  timeout?: number;
}

/** One request on a new connection. `certificate` is the SHA-256 fingerprint of the server's. */
export async function request(url: string, { address, method, body, timeout = 20_000 }: RequestOptions = {}) {
  const { protocol, host, hostname } = new URL(url);
  const options = {
    method: method ?? (body === undefined ? "GET" : "POST"),
    agent: false,
    ca: variable("CA"),
    signal: AbortSignal.timeout(timeout),
    ...(address && { hostname: address, servername: hostname, headers: { host } }),
  };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    (protocol === "https:" ? https : http).request(url, options, resolve).on("error", reject).end(body);
  });
  const certificate = (response.socket as Partial<TLSSocket>).getPeerCertificate?.().fingerprint256;
  return { status: response.statusCode, certificate, text: await text(response) };
}

/** Asks until the answer is 200, as a new server needs a moment to get its certificate. */
export async function served(url: string, options: RequestOptions = {}, seconds = 60) {
  let last: unknown;
  const probe = async () => {
    const response = await request(url, options).catch((error: unknown) => void (last = error));
    if (response) last = `status ${response.status}: ${response.text}`;
    return response?.status === 200 ? response : undefined;
  };
  return eventually(probe, seconds).catch(() => Promise.reject(new Error(`${url} is not served: ${String(last)}`)));
}

/** `from` is another address of the outside client: any in 192.0.2.0/24. */
export function connects(host: string, port: number, from?: string): Promise<boolean> {
  const socket = net.connect({ host, port, localAddress: from, timeout: 2000 });
  return new Promise<boolean>((resolve) => {
    socket.on("connect", () => resolve(true));
    for (const failure of ["error", "timeout"]) socket.on(failure, () => resolve(false));
  }).finally(() => socket.destroy());
}

export function guest(name: string) {
  const server = () => {
    const { servers } = hetzner();
    const found = servers.find((item) => item.name === name);
    if (!found) throw new Error(`There is no server ${name}, only: ${servers.map((item) => item.name).join(", ")}`);
    return found;
  };
  const leader = () => leaderOf(dir, server().id);
  const run = async (command: string[], options?: ExecOptions) =>
    exec([...enterCommand(await eventually(leader, 30)), ...command], options);
  return {
    server,
    address: (type: "ipv4" | "ipv6" = "ipv4") =>
      `${primaryIpOf(hetzner(), server(), type)?.ipAddress}${type === "ipv6" ? "1" : ""}`,
    privateAddress: () => server().privateNets[0]?.ip ?? "",
    exec: run,
    /** Runs a bash script, and returns its trimmed output. */
    sh: async (script: string, options?: ExecOptions) =>
      (await run(["bash", "-euo", "pipefail", "-c", script], options)).stdout.trim(),
    async reboot(): Promise<void> {
      const before = leader();
      await run(["systemctl", "reboot"], { mayFail: true });
      await eventually(() => ![before, undefined].includes(leader()));
      const state = async () => (await run(["systemctl", "is-system-running", "--wait"], { mayFail: true })).stdout;
      await eventually(async () => /running|degraded/.test(await state()));
    },
    async kill(): Promise<void> {
      process.kill(await eventually(leader, 30), "SIGKILL");
      await eventually(() => leader() === undefined);
    },
  };
}

/** Sets a record in a zone that no stack owns. */
export function setRecord(domain: string, type: string, values: string[]): Promise<void> {
  const rrset = { zone: domain, name: "@", type, labels: {}, changeProtection: false };
  return changeProject((project) => {
    project.rrsets = project.rrsets.filter(
      (other) => other.zone !== domain || other.name !== "@" || other.type !== type,
    );
    project.rrsets.push({ ...rrset, records: values.map((value) => ({ value })) });
  }, dir);
}

/** Empties the Hetzner project, which is faster than a destroy, so that what comes next has an idle machine. */
export async function removeServers(): Promise<void> {
  const { servers } = hetzner();
  await changeProject((project) => {
    for (const list of Object.values(project)) if (Array.isArray(list)) list.length = 0;
  }, dir);
  await eventually(() => servers.every(({ id }) => leaderOf(dir, id) === undefined));
}

/** Cuts the servers' power, and deletes them and their volumes of those roles at Hetzner, with no word to Pulumi. */
export async function loseServers(all: ReturnType<typeof guest>[], roles: string[]): Promise<void> {
  const ids = all.map((host) => host.server().id);
  await Promise.all(all.map((host) => host.kill()));
  await changeProject((project) => {
    project.servers = project.servers.filter(({ id }) => !ids.includes(id));
    project.volumes = project.volumes.filter(
      ({ name, serverId = 0 }) => !ids.includes(serverId) || !roles.some((role) => name.endsWith(`-${role}`)),
    );
    for (const part of [...project.volumes, ...project.primaryIps]) {
      if (ids.includes(part.serverId ?? 0)) delete part.serverId;
    }
    for (const firewall of project.firewalls) {
      firewall.applyTos = firewall.applyTos.filter(({ server }) => !ids.includes(server));
    }
  }, dir);
}

/** Opens every TCP and UDP port in each of Hetzner's firewalls while the work runs. */
export async function withoutHetznersFirewall(work: () => Promise<void>): Promise<void> {
  const open = { direction: "in", port: "1-65535", sourceIps: ["0.0.0.0/0", "::/0"], destinationIps: [] };
  const setOpen = async (wanted: boolean) => {
    await changeProject(({ firewalls }) => {
      for (const firewall of firewalls) {
        const added = wanted ? ["tcp", "udp"].map((protocol) => ({ ...open, protocol })) : [];
        firewall.rules = [...firewall.rules.filter(({ port }) => port !== open.port), ...added];
      }
    }, dir);
    const rules = async () => (await exec(["nft", "list", "table", "inet", "hetzner"])).stdout;
    await eventually(async () => (await rules()).includes(open.port) === wanted);
  };
  await setOpen(true);
  await work().finally(() => setOpen(false));
}
