// A second real S3 server, on plain HTTP. It has no versioning and no bucket tags, and it checks the region.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { findTools } from "../../sandbox/tools";
import { freePorts } from "../../sandbox/world/state";
import { eventually, exec, sandboxEnv, tempDir } from "./exec";
import type { StoreAccess } from "./s3";

export interface Garage extends StoreAccess {
  port: number;
  /** Runs the garage command against this server. */
  admin(...args: string[]): Promise<string>;
  /** Makes a key that has no rights yet. */
  newKey(): Promise<{ accessKey: string; secretKey: string }>;
  stop(): void;
}

export async function startGarage(): Promise<Garage> {
  const { garage } = findTools("garage");
  const dir = tempDir();
  const [port, rpcPort] = await freePorts(2);
  const config = path.join(dir, "garage.toml");
  const settings = {
    metadata_dir: path.join(dir, "meta"),
    data_dir: path.join(dir, "data"),
    replication_factor: 1,
    rpc_bind_addr: `127.0.0.1:${rpcPort}`,
    rpc_public_addr: `127.0.0.1:${rpcPort}`,
    rpc_secret: randomBytes(32).toString("hex"),
    "s3_api.s3_region": "garage",
    "s3_api.root_domain": ".s3.localhost",
    "s3_api.api_bind_addr": `127.0.0.1:${port}`,
  };
  fs.writeFileSync(
    config,
    Object.entries(settings)
      .map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`)
      .join(""),
  );
  const server = spawn(garage, ["-c", config, "server"], { env: sandboxEnv, stdio: "ignore" });
  const admin = async (...args: string[]) => (await exec([garage, "-c", config, ...args])).stdout;
  const newKey = async () => {
    const key = { accessKey: `GK${randomBytes(12).toString("hex")}`, secretKey: randomBytes(32).toString("hex") };
    await admin("key", "import", "--yes", key.accessKey, key.secretKey);
    return key;
  };

  await eventually(() => admin("status").catch(() => undefined));
  await admin("layout", "assign", "-z", "test", "-c", "1G", (await admin("node", "id", "-q")).split("@")[0]);
  await admin("layout", "apply", "--version", "1");
  const key = await newKey();
  await admin("key", "allow", "--create-bucket", key.accessKey);
  return { url: `http://127.0.0.1:${port}`, port, region: "garage", ...key, admin, newKey, stop: () => server.kill() };
}
