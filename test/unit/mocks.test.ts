// Croft in its users' unit tests: under mocks that echo their inputs, and under those of `pulumi-croft/testing`.
import { execFileSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import * as croft from "../../components";
import { Component } from "../../components/core/pulumi/component";
import { createMocks, valueOf } from "../../testing";
import { checkout } from "../support/exec";

const GUID = /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/;
const EXPORTED = Object.entries(croft).flatMap(([name, value]) =>
  Object.prototype.isPrototypeOf.call(Component, value) ? [name] : [],
);

/** An unhandled rejection ends that process with an error, and a hang leaves it unfinished. */
function declareAll(mocks: "echo" | "croft", mode: "up" | "preview") {
  const script = ["test/support/every-component.js", mocks, mode];
  const printed = execFileSync(process.execPath, script, { cwd: checkout, encoding: "utf8" });
  const { reached, finished, components, asked, values } = JSON.parse(printed.trim().split("\n").at(-1) ?? "");
  expect({ reached, finished }).toEqual({ reached: [], finished: true });
  expect(Object.keys(components)).toEqual(expect.arrayContaining(EXPORTED));
  expect(JSON.stringify(values)).not.toMatch(/undefined|null|""/);
  return { values, unknown: asked.filter((name: string) => !(name in values)) };
}

describe("every component, with no organization, no other process and no connection,", () => {
  test("has all its outputs under mocks that echo", () => {
    const { values, unknown } = declareAll("echo", "up");
    expect(unknown).toEqual([]);
    expect(values).toMatchObject({
      bucket: "project-stack-plain",
      url: "https://shop.example",
      address: "http://192.0.2.1",
      guid: expect.stringMatching(GUID),
      password: expect.stringMatching(/^placeholder\w+$/),
      template: `redis://:${values.hex}@cache`,
      platformUrl: "https://web.prod.acme.example",
    });
  });

  test("can be previewed under them", () => {
    const { values, unknown } = declareAll("echo", "preview");
    expect(unknown).toEqual(expect.arrayContaining(["guid", "address"]));
    expect(values).toMatchObject({ bucket: "project-stack-plain", url: "https://shop.example" });
    expect(values.password).toMatch(/^placeholder\w+$/);
  });

  test.each(["up", "preview"] as const)("has believable outputs under Croft's mocks, in %s", (mode) => {
    const { values, unknown } = declareAll("croft", mode);
    expect(unknown).toEqual([]);
    expect(values).toMatchObject({
      guid: expect.stringMatching(GUID),
      password: expect.stringMatching(/^[A-Za-z0-9]{32}$/),
      hex: expect.stringMatching(/^[0-9a-f]{32}$/),
      storeKey: expect.stringMatching(/^GK[0-9a-f]{24}$/),
      generated: expect.stringMatching(/^project-stack-unique-[0-9a-f]{8}$/),
      address: expect.stringMatching(/^http:\/\/198\.18\.\d+\.\d+$/),
      adopted: "old",
      claimed: "project-stack-claimed",
    });
    expect(new Set(values.addresses).size).toBe(2);
    expect(values.sharedAddresses).toEqual(Array(3).fill(values.serverAddress));
    expect(values.sharedUrl).toBe("https://shared-web.stack.shared.example");
    const { publicKey } = new X509Certificate(values.root);
    expect([values.leaf, values.given].map((pem) => new X509Certificate(pem).verify(publicKey))).toEqual([true, true]);
  });
});

test("a secret has the value that a test's own mocks give the random provider, unless it has one to start from", async () => {
  await pulumi.runtime.setMocks({
    newResource: ({ name, inputs }) => ({ id: name, state: { ...inputs, result: "mine" } }),
    call: ({ inputs }) => inputs,
  });
  const secret = new croft.GeneratedSecret("db", { keys: ["a", "b"], initial: { data: { b: btoa("old") } } });
  expect(await valueOf([secret.value("a"), secret.value("b")])).toEqual(["mine", "old"]);
  expect(await pulumi.isSecret(secret.value("a"))).toBe(true);
});

describe("pulumi-croft/testing", () => {
  test("lists what was declared, with secrets in the clear, and keeps them secret for the program", async () => {
    const mocks = createMocks();
    await pulumi.runtime.setMocks(mocks);
    const secret = new croft.GeneratedSecret("db", { namespace: "shop", keys: ["password"] });
    const patches = await mocks.resources("kubernetes:core/v1:SecretPatch");
    expect(patches).toMatchObject([{ name: "db-content", inputs: { metadata: { name: "db", namespace: "shop" } } }]);
    expect(patches[0].inputs.data).toEqual({ password: await valueOf(secret.base64("password")) });
    expect(await pulumi.isSecret(secret.value("password"))).toBe(true);
    expect(await valueOf(secret.status)).toBe("generated");
  });

  test("takes a test's own outputs and look-ups", async () => {
    const mocks = createMocks({
      outputs: ({ name }) => (name === "web-0-ipv4" ? { ipAddress: "203.0.113.9" } : undefined),
      call: ({ token }) => (token.endsWith(":getSshKey") ? { publicKey: "ssh-ed25519 THEIRS" } : undefined),
    });
    await pulumi.runtime.setMocks(mocks);
    const args = { image: "a:1", endpoints: [{ containerPort: 80 }], hosts: { hetznerSshKeys: ["ops"] } };
    expect(await valueOf(new croft.DockerService("web", args).url)).toBe("http://203.0.113.9");
    expect(JSON.stringify(await mocks.resources("pulumi-nodejs:dynamic/croft:HostBase"))).toContain("THEIRS");
  });

  test("valueOf fails for an unknown output", async () => {
    await pulumi.runtime.setMocks(createMocks(), "project", "stack", true);
    const pet = new random.RandomPet("pet", { length: 2 });
    expect(await valueOf(pet.length)).toBe(2);
    await expect(valueOf(pet.prefix)).rejects.toThrow("This output is unknown");
  });
});
