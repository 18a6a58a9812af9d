// Two image registries: an open one, which is also the guests' mirror of Docker Hub, and one behind a login.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { hashSync } from "bcryptjs";
import { httpRequest } from "../../components/core/http";
import { NODE_IMAGE, typePreset } from "../../components/scans/presets";
import { writeFile } from "../files";
import { findTools } from "../tools";
import { writeCertificate } from "../world/certificates";
import type { Context, Part } from "../world/part";
import { HOSTS, PAUSE_IMAGE, PRIVATE_REGISTRY, REGISTRY } from "./addresses";
import { type ImageSpec, publishImage } from "./images";
import { scriptPath } from "./run";

const USERNAME = "croft";

function app(version: string): ImageSpec {
  const script = fs.readFileSync(scriptPath("app.sh"), "utf8");
  const paths = ["/app", ...["index.cgi", "env", "data", "notes"].map((name) => `/www/cgi-bin/${name}`)];
  const files = Object.fromEntries(paths.map((name) => [name, script]));
  return { packages: ["busybox"], files, command: ["/app"], env: { APP_VERSION: version }, user: "1000" };
}

/** The tutorial's app. It is a second image, so that those who pull `app` do not wait for psql. */
const notes = (version: string): ImageSpec => ({ ...app(version), packages: ["busybox", "postgresql-client-17"] });

/** Laid out like upstream's image: the program, and no shell. */
const garage = (): ImageSpec => ({
  files: { "/garage": { program: findTools("garage").garage } },
  command: ["/garage", "server"],
  env: { RUST_LOG: "garage=info" },
});

/** What scans need, under the names of the images that they stand in for. */
const POD_IMAGES: Record<string, ImageSpec> = {
  [PAUSE_IMAGE]: {
    packages: ["busybox"],
    command: ["sh", "-c", "trap exit TERM; sleep 2147483647 & wait"],
    user: "65535",
  },
  [NODE_IMAGE]: { files: { "/usr/local/bin/node": { program: process.execPath } }, command: ["node"] },
  [typePreset("nmap")?.image ?? ""]: { packages: ["nmap", "nmap-common"], command: ["nmap"], user: "1001" },
};

async function serve({ dir, world, supervisor }: Context, host: keyof typeof HOSTS, password?: string): Promise<void> {
  const folder = path.join(dir, "registries", host);
  const { cert, key } = writeCertificate(folder, world.ca, [host]);
  const logins = password && writeFile(path.join(folder, "htpasswd"), `${USERNAME}:${hashSync(password, 4)}\n`);
  const config = {
    version: "0.1",
    storage: { filesystem: { rootdirectory: path.join(folder, "data") } },
    http: { addr: `${HOSTS[host]}:443`, tls: { certificate: cert, key } },
    ...(logins && { auth: { htpasswd: { realm: host, path: logins } } }),
  };
  const file = writeFile(path.join(folder, "config.json"), JSON.stringify(config));
  supervisor.start("docker-registry", ["serve", file], { OTEL_TRACES_EXPORTER: "none" }, host);
  await supervisor.until(host, () => httpRequest(`https://${host}/v2/`, { ca: world.ca.cert }).then(() => true));
}

export async function startRegistries(context: Context, pods: boolean): Promise<Part> {
  const { dir, world } = context;
  const password = createHash("sha256").update(`registry ${world.passphrase}`).digest("hex").slice(0, 32);
  await Promise.all([serve(context, REGISTRY), serve(context, PRIVATE_REGISTRY, password)]);
  const open = { host: REGISTRY };
  for (const tag of ["v1", "v2", "broken"]) await publishImage(open, `app:${tag}`, app(tag), dir);
  for (const tag of ["v1", "v2"]) await publishImage(open, `notes:${tag}`, notes(tag), dir);
  await publishImage(open, "dxflrs/garage:v2.2.0", garage(), dir);
  for (const [name, spec] of Object.entries(pods ? POD_IMAGES : {}))
    await publishImage(open, name.replace("docker.io/", ""), spec, dir);
  await publishImage({ host: PRIVATE_REGISTRY, auth: `${USERNAME}:${password}` }, "app:v1", app("v1"), dir);
  return {
    lines: [["Images", `real: registries at ${REGISTRY} and, with a login, ${PRIVATE_REGISTRY}`]],
    env: {
      CROFT_SANDBOX_REGISTRY: REGISTRY,
      CROFT_SANDBOX_PRIVATE_REGISTRY: PRIVATE_REGISTRY,
      CROFT_SANDBOX_PRIVATE_REGISTRY_USERNAME: USERNAME,
      CROFT_SANDBOX_PRIVATE_REGISTRY_PASSWORD: password,
    },
  };
}
