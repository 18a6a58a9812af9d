// `croft smoke`, against the stand-in for Hetzner and a booted guest.
import { spawn } from "node:child_process";
import fs from "node:fs";
import { text } from "node:stream/consumers";
import { appImage, CROFT, eventually, exec, hetzner, sandboxEnv, tempDir } from "../support/system";

const smoke = [...CROFT, "smoke", "--image", appImage("v1"), "--port", "8080", "--json"];
const TMPDIR = tempDir();

const everything = () => Object.values(hetzner()).flatMap((list) => (Array.isArray(list) ? list : []));
const folders = () => fs.readdirSync(TMPDIR).filter((name) => name.startsWith("croft-"));

afterEach(() => expect([everything(), folders()]).toEqual([[], []]));

test("it names the cost, and does nothing without consent", async () => {
  const { status, stderr } = await exec(smoke, { env: { TMPDIR }, mayFail: true });
  expect([status, stderr]).toEqual([1, expect.stringMatching(/costs money[^]*Nothing was done/)]);
});

test("it deploys, checks and removes", async () => {
  const { stdout, stderr } = await exec(smoke, { env: { TMPDIR }, input: "pay\n" });
  expect(JSON.parse(stdout)).toMatchObject({ checks: Array(4).fill({ passed: true }), left: [] });
  expect(stderr).toMatch(/http:\/\/[\d.]+\/? answered 200/);
});

test("after a failure it removes what it has made", async () => {
  const command = [...smoke, "--yes", "--type", "cx999"];
  const { status, stdout, stderr } = await exec(command, { env: { TMPDIR }, mayFail: true });
  expect([status, JSON.parse(stdout)]).toMatchObject([1, { checks: [{ passed: false }], left: [] }]);
  expect(stderr).toContain("cannot look up cx999");
});

test("after Ctrl-C it removes what it has made", async () => {
  const child = spawn(smoke[0], [...smoke.slice(1), "--yes"], { env: { ...sandboxEnv, TMPDIR }, stdio: "pipe" });
  const ended = Promise.all([new Promise((resolve) => child.on("close", resolve)), text(child.stdout)]);
  child.stderr.resume();
  await eventually(() => hetzner().servers.length > 0);
  child.kill("SIGINT");
  const [status, stdout] = await ended;
  expect([status, JSON.parse(stdout)]).toMatchObject([1, { interrupted: true, checks: [{ passed: false }], left: [] }]);
});
