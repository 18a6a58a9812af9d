import { generateKeyPairSync } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { object } from "../../../components/core/schema/parts";
import { planServices } from "../../../components/services/declare";
import { DockerService } from "../../../components/services/docker/service";
import { HostGroup } from "../../../components/hosts/group";
import { Survey } from "../../../components/hosts/hetzner/survey";
import { sshKey } from "../../../components/services/providers/ssh-key";
import { registry } from "../../../components/services/registry";
import { servicesShape } from "../../../components/services/schema";

let declared: Record<string, Record<string, unknown>>;
/** What Hetzner's look-ups answer, by function. */
let found: Record<string, object>;

beforeEach(async () => {
  declared = {};
  found = {};
  const state = { publicKeyOpenssh: "public", privateKeyOpenssh: "private", linuxDevice: "/dev/x", ipAddress: "::" };
  await pulumi.runtime.setMocks({
    call: ({ token, inputs }) => ({ ...inputs, ...found[token.split(":").at(-1) ?? ""] }),
    newResource({ name, inputs, id }) {
      declared[name] = inputs;
      return { id: id || String(Object.keys(declared).length), state: { ...inputs, ...state, result: "text" } };
    },
  });
});
afterEach(() => pulumi.runtime.waitForRPCs());

async function declare(keys: object): Promise<string[]> {
  const config = { ...object(servicesShape(registry())).parse(keys), name: "acme", environment: "prod" };
  const { services } = planServices("p", config, { registry: registry() });
  await Promise.all(Object.values(services).map((service) => new Promise((done) => service().summary.apply(done))));
  return Object.keys(services);
}

test("with no services, nothing is declared", async () => {
  expect(await declare({ rootDomain: "acme.example", providers: [{ type: "hcloud" }] })).toEqual([]);
  expect(declared).toEqual({});
});

test("the cloud provider's defaults apply where a service has none of its own", async () => {
  const service = { type: "docker", image: "app:1", endpoints: [{ containerPort: 80 }] };
  const names = await declare({
    providers: [{ type: "hcloud", defaultLocation: "sin", defaultInstanceType: "cpx22" }],
    services: [
      { ...service, name: "web" },
      { ...service, name: "api", hetznerInstanceType: "ccx13" },
    ],
  });
  expect(names).toEqual(["web", "api"]);
  expect(declared["p-web-0-server"]).toMatchObject({ name: "acme-prod-web-0", location: "sin", serverType: "cpx22" });
  expect(declared["p-api-0-server"]).toMatchObject({ location: "sin", serverType: "ccx13" });
  expect(declared["p-web-0-server"]).toMatchObject({ labels: { "croft/generation": "1" } });
  expect(declared["p-web-0-data"]).toMatchObject({ size: 16 });
  expect(declared["p-hosts-subnet"]).toMatchObject({ networkZone: "ap-southeast" });
});

test("a network, a key, a zone and a volume that another tool made are used, and not declared", async () => {
  found = {
    getNetwork: { id: 701, ipRange: "192.168.0.0/16" },
    getSshKey: { publicKey: "ssh-ed25519 THEIRS" },
    getVolume: { id: 702, location: "fsn1", labels: {} },
  };
  const service = { type: "docker", name: "web", image: "app:1", endpoints: [{ containerPort: 80 }] };
  const own = {
    privateIp: "192.168.4.5",
    existingVolumes: { data: ["old"] },
    domains: [{ name: "b.example", zone: "b.example" }],
  };
  await declare({ hosts: { network: "theirs", hetznerSshKeys: ["ops"] }, services: [{ ...service, ...own }] });
  expect(Object.keys(declared)).toEqual(
    expect.not.arrayContaining(["p-hosts-network", "p-hosts-subnet", "p-web-0-data"]),
  );
  expect(declared["p-web-0-network"]).toEqual({ serverId: expect.any(Number), networkId: 701, ip: "192.168.4.5" });
  expect(declared["p-web-0-data-attachment"]).toEqual({ serverId: expect.any(Number), volumeId: 702 });
  expect(declared["p-web-b.example-a"]).toMatchObject({ zone: "b.example", name: "@" });
  expect(JSON.stringify(declared["p-web-0-base"])).toContain("ssh-ed25519 THEIRS");
});

test("what would lose data, or fail with the server off, is refused", async () => {
  const labels = { "croft/cloud": "acme", "croft/environment": "prod" };
  found = {
    getServers: { servers: [{ id: 1, name: "web-0" }] },
    getVolumes: { volumes: [{ name: "web-0-data", size: 20, location: "fsn1" }] },
  };
  const survey = new Survey(
    { subject: "web", labels, storage: "own", protect: true, group: new HostGroup("hosts") },
    new pulumi.ComponentResource("test:index:Parent", "parent"),
  );
  expect(await survey.size(20, "web-0-data", "dataSize")).toBe(20);
  await expect(survey.size(19, "web-0-data", "dataSize")).rejects.toThrow("set dataSize to 20 or more");
  expect(await survey.location("nbg1", [])).toBe("nbg1");
  await expect(survey.location("nbg1", ["web-0-data"])).rejects.toThrow("is in fsn1 and cannot move");

  const foreign = (volume: object) => {
    found.getVolume = { id: 9, location: "fsn1", ...volume };
    return survey.foreignVolume("old", "data", "web-0", "fsn1");
  };
  expect(await foreign({ serverId: 1 })).toBe("9");
  await expect(foreign({ serverId: 2 })).rejects.toThrow("attached to server 2");
  await expect(foreign({ location: "hel1" })).rejects.toThrow("cannot move");
  await expect(foreign({ labels })).rejects.toThrow("is managed by this stack");
});

test("a service that has lost all but its addresses stays where they are", async () => {
  found = { getPrimaryIps: { primaryIps: [{ id: 1, name: "acme-prod-web-0-ipv4", location: "hel1" }] } };
  await declare({ services: [{ type: "docker", name: "web", image: "app:1" }] });
  await pulumi.runtime.waitForRPCs();
  for (const child of ["server", "data", "ipv4"]) expect(declared[`p-web-0-${child}`].location).toBe("hel1");
});

test("a program is held to the rules of a config file", () => {
  const group = new HostGroup("hosts", { cloud: "acme", environment: "prod" });
  const service = (args: object) => () => new DockerService("web", { image: "app:1", group, ...args });
  expect(service({ name: "a".repeat(46) })).toThrow("at most 64 characters");
  expect(service({ hetznerLocation: "ash" })).toThrow("private network is in eu-central");
  expect(service({})).toThrow('already named "web"');
  expect(service({ rootDomain: "acme.example" })).toThrow('cannot be used together with "group"');
  expect(service({ group: "hosts" })).toThrow("must be a HostGroup");
});

test("the ssh_key provider admits the public half of a key file", () => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "croft-key-"));
  const privateKey = path.join(folder, "key");
  try {
    expect(() => sshKey.build({ type: "ssh_key", privateKey }, {})).toThrow(`cannot use ${privateKey}`);
    const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;
    fs.writeFileSync(privateKey, key.export({ type: "pkcs1", format: "pem" }));
    const [type, blob = ""] = String(sshKey.build({ type: "ssh_key", privateKey }, {}).authorizedKeys?.[0]).split(" ");
    const modulus = Buffer.from(key.export({ format: "jwk" }).n ?? "", "base64url");
    expect(type).toBe("ssh-rsa");
    expect(Buffer.from(blob, "base64").subarray(-modulus.length)).toEqual(modulus);
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
});
