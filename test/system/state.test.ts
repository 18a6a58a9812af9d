// Two checkouts of one project, with its state in the sandbox's S3.
import fs from "node:fs";
import path from "node:path";
import { minio, s3Client } from "../support/s3";
import { appImage, CROFT, createProject, guest, hetzner, sandboxEnv } from "../support/system";
import { type ExecOptions, served, startUp, type TestProject } from "../support/system";

const program = `
const { DockerService } = require("pulumi-croft");
new DockerService("web", { image: "${appImage("v1")}", endpoints: [{ containerPort: 8080 }], dataSize: 10 });`;

const env = {
  PULUMI_BACKEND_URL: sandboxEnv.CROFT_SANDBOX_STATE_URL,
  // A config may read these for a store of its own. The state's keys are in a profile.
  AWS_ACCESS_KEY_ID: "another-store",
  AWS_SECRET_ACCESS_KEY: "another-store",
};
const [ci, laptop] = [1, 2].map(() => createProject({ name: "team", program, env }));
const web = guest("team-test-web-0");

const repair = (project: TestProject, args: string[], options?: ExecOptions) =>
  project.exec([...CROFT, "repair", ...args], {
    mayFail: true,
    ...options,
  });

let running: ReturnType<typeof startUp>;

afterAll(() => running?.kill());

test("while one checkout deploys, the other's up is refused, and so is a repair", async () => {
  running = startUp(ci);
  // First contact lasts as long as the guest takes to boot and install its packages.
  expect(await running.reaches(({ name }) => name === "web-0-setup")).toBe(true);
  const [second, repaired] = await Promise.all([laptop.up({ mayFail: true }), repair(laptop, ["--yes"])]);
  await running.kill();

  expect([second.status !== 0, second.steps]).toEqual([true, []]);
  expect(second.stderr).toMatch(/the stack is currently locked.*\n.*created by \S+@\S+ \(pid \d+\)/);
  expect([repaired.status, repaired.stderr]).toEqual([3, expect.stringContaining("still runs on this machine")]);
  expect((await running.result).status).toBeNull();
});

test("once that up is killed, a repair shows the lock and asks, and the other checkout finishes", async () => {
  const { id } = web.server();
  const declined = await repair(laptop, [], { input: "no\n" });
  expect([declined.status, declined.stderr]).toEqual([3, expect.stringMatching(/locked by \S+@\S+ .*, .*s ago/)]);

  const { status, stdout } = await repair(laptop, ["--copy", "before.json"], { input: "unlock\n" });
  expect([status, stdout]).toEqual([0, expect.stringMatching(/^Removed the lock.\nInterrupted:\n {2}creating web-0-/)]);
  await laptop.up();
  await served(`http://${web.address()}/`);
  expect(hetzner().servers.map((server) => server.id)).toEqual([id]);
  await ci.preview({ args: ["--expect-no-changes"] });

  const { Body } = await s3Client(minio).getObject({ Bucket: "croft-state", Key: ".pulumi/stacks/team/test.json" });
  for (const state of [
    await Body?.transformToString(),
    fs.readFileSync(path.join(laptop.dir, "before.json"), "utf8"),
  ]) {
    expect(state).toContain("web-0-server");
    expect(state).not.toContain("PRIVATE KEY");
  }
});

test("the sandbox's pulumi refuses any other bucket", async () => {
  const other = `${env.PULUMI_BACKEND_URL}`.replace("s3://croft-state", "s3://other");
  const { status, stderr } = await ci.preview({ env: { PULUMI_BACKEND_URL: other }, mayFail: true });
  expect([status !== 0, stderr]).toEqual([true, expect.stringContaining("CROFT_SANDBOX_STATE_URL")]);
});
