import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { UNKNOWN } from "../../../components/core/pulumi/provider";
import type { ReleaseProps } from "../../../components/hosts/release/props";
import { provider as release } from "../../../components/hosts/release/provider";
import { provider as setup, type SetupProps } from "../../../components/hosts/base/setup-provider";
import { expectSuccess, redact } from "../../../components/hosts/ssh/output";

const target = {
  server: "web-0",
  serverId: "1",
  address: "127.0.0.1",
  hostKey: "ssh-ed25519 HOST",
  clientKey: "client",
  connectTimeout: 1000,
};

describe("the unmount guard", () => {
  const volume = { role: "data" as const, id: "7", device: "/dev/x", size: 16 };
  const olds: SetupProps = { ...target, bootstrapKey: "boot", hostPrivateKey: "host", volumes: [volume] };
  const diff = (change: object) => setup.diff?.("id", olds, { ...olds, ...change });

  test.each([
    { serverId: "2" },
    { serverId: UNKNOWN },
    { volumes: UNKNOWN },
    { volumes: [{ ...volume, id: UNKNOWN, size: 10 }] },
    { volumes: [] },
  ])("is deleted first on %j", async (change) => {
    expect(await diff(change)).toEqual({ changes: true, replaces: Object.keys(change), deleteBeforeReplace: true });
  });

  test("stays while a volume grows", async () => {
    expect(await diff({})).toMatchObject({ changes: false });
    expect(await diff({ volumes: [{ ...volume, size: 17 }] })).toMatchObject({ changes: true, replaces: [] });
    expect(await diff({ stoppedAt: "now" })).toMatchObject({ changes: true, replaces: [] });
  });
});

test("a rendered release of format version 1 leaves the files that are now the base's", async () => {
  const renderTo = fs.mkdtempSync(path.join(os.tmpdir(), "croft-render-"));
  const common = { ...target, packages: [], masked: [], units: [], secrets: [], setupId: "s", files: {}, renderTo };
  const olds = { ...common, rendered: { firewall: "1", app: "1", gone: "1" } };
  await release.create(olds);
  await release.create({ ...common, rendered: { firewall: "2" } });
  await release.update("id", olds, { ...common, rendered: { app: "2" }, renderedByBase: ["firewall"] });
  expect(fs.readdirSync(path.join(renderTo, "web-0"))).toEqual(["app", "firewall"]);
  fs.rmSync(renderTo, { recursive: true });
});

test("a rendered host is repaired after drift, and its removal spares other files", async () => {
  const renderTo = fs.mkdtempSync(path.join(os.tmpdir(), "croft-render-"));
  try {
    const rendered = { "etc/a/one": "1", "etc/two": "2" };
    const lists = { packages: [], masked: [], units: [], secrets: [] };
    const props: ReleaseProps = { ...target, ...lists, setupId: "s", files: {}, renderTo, rendered };
    const drifted = async () => {
      const state = (await release.read?.("id", props))?.props;
      return (await release.diff?.("id", state ?? props, props))?.changes;
    };
    await release.create(props);
    expect(await drifted()).toBe(false);
    fs.writeFileSync(path.join(renderTo, "web-0/etc/two"), "edited");
    expect(await drifted()).toBe(true);
    await release.update?.("id", props, props);
    expect(await drifted()).toBe(false);

    fs.writeFileSync(path.join(renderTo, "web-0/notes"), "mine");
    await release.delete?.("id", props);
    expect(fs.readdirSync(renderTo, { recursive: true })).toEqual(["web-0", path.join("web-0", "notes")]);
  } finally {
    fs.rmSync(renderTo, { recursive: true });
  }
});

test("secrets are struck from a host's logs, line by line and in their usual encodings", () => {
  const secrets = ['p@ss"(1', "p@ss", "line one\r\nline two\n"];
  const output = 'a p@ss"(1 b p@ss\\"(1 c p%40ss%22(1\napp: line two';
  expect(redact(output, secrets)).toBe("a [secret] b [secret] c [secret]\napp: [secret]");
  expect(redact(output, [])).toBe(output);
  expect(() => expectSuccess("release", { status: 1, output: "got p@ss" }, secrets)).toThrow("release:\ngot [secret]");
});
