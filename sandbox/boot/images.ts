// Builds container images without Docker, from the guests' own packages, and pushes them.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { httpRequest } from "../../components/core/http";
import { SandboxError } from "../errors";
import { writeFile } from "../files";
import { trustFile } from "./guest-files";
import { cacheEntry, rootFolder } from "./root";
import { run, scriptPath } from "./run";

export interface ImageSpec {
  /** Debian packages. The image gets their own files, and the libraries that their programs load. */
  packages?: string[];
  /** By absolute path: text, which is executable if it starts with `#!`, or a program of this machine. */
  files?: Record<string, string | { program: string }>;
  command: string[];
  env?: Record<string, string>;
  /** The paths that it declares as volumes. */
  volumes?: string[];
  /** @default root */
  user?: string;
}

export interface Registry {
  host: string;
  /** `USER:PASSWORD` */
  auth?: string;
}

const OCI = "application/vnd.oci.image";
const SCRIPT = scriptPath("build-layer.sh");

async function inScratch<T>(work: (folder: string) => Promise<T>): Promise<T> {
  const folder = fs.mkdtempSync(cacheEntry("scratch"));
  return work(folder).finally(() => fs.rmSync(folder, { recursive: true }));
}

async function buildLayer({ packages = [], files = {} }: ImageSpec): Promise<Buffer> {
  const layer = cacheEntry("layer", rootFolder(), fs.readFileSync(SCRIPT), JSON.stringify([packages, files]));
  if (fs.existsSync(layer)) return fs.readFileSync(layer);
  return inScratch(async (folder) => {
    fs.mkdirSync(path.join(folder, "files"));
    for (const [name, content] of Object.entries(files)) {
      const file = path.join(folder, "files", name);
      writeFile(file, typeof content === "string" ? content : "");
      if (typeof content !== "string") fs.copyFileSync(content.program, file);
      fs.chmodSync(file, typeof content !== "string" || content.startsWith("#!") ? 0o755 : 0o644);
    }
    await run(["unshare", "--mount", "--net", "bash", SCRIPT, rootFolder(), folder, ...packages]);
    fs.renameSync(path.join(folder, "layer.tar"), layer);
    return fs.readFileSync(layer);
  });
}

function trustLayer(dir: string): Promise<Buffer> {
  return inScratch(async (folder) => {
    const [tar, rename] = [path.join(folder, "layer.tar"), "--transform=s,.*,etc/ssl/certs/ca-certificates.crt,"];
    await run(["tar", "--create", "--file", tar, "--mode=644", rename, "-C", dir, path.basename(trustFile(dir))]);
    return fs.readFileSync(tar);
  });
}

/** Builds `REPOSITORY:TAG`, pushes it, and returns its full name. The image trusts the CAs of the sandbox in `dir`. */
export async function publishImage({ host, auth }: Registry, name: string, spec: ImageSpec, dir: string) {
  const [repository, tag = "latest"] = name.split(":");
  const base = `https://${host}/v2/${repository}`;
  const ca = fs.readFileSync(trustFile(dir));
  async function call(method: string, url: string, body?: Buffer, type = "application/octet-stream") {
    const headers = { "content-type": type };
    const response = await httpRequest(url, { method, ca, auth, headers, body, timeout: 600_000 });
    if (response.status < 300 || method === "HEAD") return response;
    throw new SandboxError(`cannot push ${name} to ${host}: ${response.status} ${response.body}`);
  }
  async function upload(blob: Buffer, type: string) {
    const digest = `sha256:${createHash("sha256").update(blob).digest("hex")}`;
    if ((await call("HEAD", `${base}/blobs/${digest}`)).status !== 200) {
      const { headers } = await call("POST", `${base}/blobs/uploads/`);
      await call("PUT", `${headers.location}&digest=${digest}`, blob);
    }
    return { mediaType: `${OCI}.${type}`, digest, size: blob.length };
  }
  const json = (value: unknown) => Buffer.from(JSON.stringify(value));

  const blobs = [await buildLayer(spec), await trustLayer(dir)];
  const layers = await Promise.all(blobs.map((blob) => upload(blob, "layer.v1.tar")));
  const env = Object.entries({ PATH: "/usr/local/bin:/usr/sbin:/usr/bin", ...spec.env });
  const settings = {
    architecture: process.arch === "x64" ? "amd64" : process.arch,
    os: "linux",
    config: {
      Cmd: spec.command,
      Env: env.map((pair) => pair.join("=")),
      User: spec.user,
      Volumes: spec.volumes && Object.fromEntries(spec.volumes.map((volume) => [volume, {}])),
    },
    rootfs: { type: "layers", diff_ids: layers.map(({ digest }) => digest) },
  };
  const mediaType = `${OCI}.manifest.v1+json`;
  const manifest = { schemaVersion: 2, mediaType, config: await upload(json(settings), "config.v1+json"), layers };
  await call("PUT", `${base}/manifests/${tag}`, json(manifest), mediaType);
  return `${host}/${repository}:${tag}`;
}
