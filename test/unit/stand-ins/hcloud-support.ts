import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { hcloud } from "../../../sandbox/plugins/hcloud/provider";
import { tls } from "../../../sandbox/plugins/tls/provider";
import type { Props } from "../../../sandbox/plugins/values";
import { drive } from "../../support/plugin-driver";

export const cloud = drive("hcloud", hcloud);

/** Gives each test an empty Hetzner project. */
export function freshProjects(): void {
  beforeEach(() => {
    process.env.CROFT_SANDBOX_DIR = fs.mkdtempSync(path.join(os.tmpdir(), "croft-hcloud-"));
  });
  afterEach(() => fs.rmSync(String(process.env.CROFT_SANDBOX_DIR), { recursive: true }));
}

export const SERVER = { name: "web", serverType: "cx23", image: "debian-13", location: "fsn1" };
export const VOLUME = { name: "data", size: 16, location: "fsn1" };
export const IP = { name: "address", type: "ipv4", location: "fsn1" };

export const server = (inputs: Props = {}) => cloud.create("Server", { ...SERVER, ...inputs });
export const newKey = async () => (await drive("tls", tls).create("PrivateKey", { algorithm: "ED25519" })).outputs;

export async function subnet() {
  const network = await cloud.create("Network", { name: "net", ipRange: "10.0.0.0/16" });
  const inputs = { networkId: Number(network.id), type: "cloud", networkZone: "eu-central", ipRange: "10.0.0.0/24" };
  return { network, inputs, subnet: await cloud.create("NetworkSubnet", inputs) };
}
