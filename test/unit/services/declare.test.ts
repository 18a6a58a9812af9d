import { generateKeyPairSync } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { object } from "../../../components/core/schema";
import { declareServices } from "../../../components/services/declare";
import { DockerService } from "../../../components/services/docker/service";
import { HostGroup } from "../../../components/services/group";
import { sshKey } from "../../../components/services/providers/ssh-key";
import { registry } from "../../../components/services/registry";
import { servicesShape } from "../../../components/services/schema";

let declared: Record<string, Record<string, unknown>>;

beforeEach(async () => {
  declared = {};
  const state = { publicKeyOpenssh: "public", privateKeyOpenssh: "private", linuxDevice: "/dev/x", ipAddress: "::" };
  await pulumi.runtime.setMocks({
    call: ({ inputs }) => inputs,
    newResource({ name, inputs }) {
      declared[name] = inputs;
      return { id: String(Object.keys(declared).length), state: { ...inputs, ...state } };
    },
  });
});
afterEach(() => pulumi.runtime.waitForRPCs());

async function declare(keys: object): Promise<string[]> {
  const config = { ...object(servicesShape(registry())).parse(keys), name: "acme", environment: "prod" };
  const services = declareServices("p", config, { registry: registry() });
  await Promise.all(Object.values(services).map(({ summary }) => new Promise((done) => summary.apply(done))));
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
  expect(declared["p-hosts-subnet"]).toMatchObject({ networkZone: "ap-southeast" });
});

test("a program is held to the rules of a config file", () => {
  const group = new HostGroup("hosts", { cloud: "acme", environment: "prod" });
  const service = (args: object) => () => new DockerService("web", { image: "app:1", group, ...args });
  expect(service({ name: "a".repeat(46) })).toThrow("at most 64 characters");
  expect(service({ hetznerLocation: "ash" })).toThrow("private network is in eu-central");
  expect(service({})).toThrow('already named "web"');
  expect(service({ rootDomain: "acme.example" })).toThrow('cannot stand beside "group"');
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
