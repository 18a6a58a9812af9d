// The `croft sandbox` command, each time in a world of its own.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { processesOf } from "../../sandbox/world/reaper";
import { checkout, CROFT, eventually, exec, findTools, sandboxEnv, tempDir } from "../support";

const croft = [...CROFT, "sandbox"];
const outside = { CROFT_SANDBOX_DIR: undefined, CROFT_RUN_ID: undefined };
/** Borrowing the test run's cluster saves the seconds that an API server takes to start. */
const borrowed = ["--kubeconfig", sandboxEnv.KUBECONFIG ?? ""];

const sandbox = (cwd: string, args: string[], env: NodeJS.ProcessEnv = {}) =>
  exec([...croft, ...args], { cwd, env: { ...outside, ...env }, mayFail: true });
const read = (...parts: string[]) => fs.readFileSync(path.join(...parts), "utf8");
const variables = (file: string) => JSON.parse(read(file)) as Record<string, string>;
const saveVariables = `"${process.execPath}" -p "JSON.stringify(process.env)"`;

/** Starts a sandbox whose command never ends, and has started a process in a session of its own. */
async function startIdle(cwd: string, args: string[] = borrowed) {
  const idle = `
    require("child_process").spawn("sleep", ["600"], { detached: true, stdio: "ignore" });
    console.log(process.env.CROFT_RUN_ID);`;
  const child = spawn(process.execPath, [...croft.slice(1), ...args, "--", process.execPath, "-e", idle], {
    cwd,
    env: { ...sandboxEnv, ...outside },
    detached: true,
    stdio: ["ignore", "pipe", "ignore"],
  });
  const run = String((await once(child.stdout, "data"))[0]).trim();
  expect(processesOf(run).length).toBeGreaterThanOrEqual(3);
  return { child, run };
}

test("it hides real credentials, exits with the command's status, and comes back to the same world", async () => {
  const dir = path.join(tempDir(), "it's a folder");
  fs.mkdirSync(dir);
  const ambient = { AWS_PROFILE: "real", AWS_ACCESS_KEY_ID: "real", HCLOUD_TOKEN: "real", PULUMI_ACCESS_TOKEN: "real" };
  const script = `${saveVariables} >first; kubectl create configmap kept; "$@" -- printenv CROFT_RUN_ID >nested; exit 7`;
  const first = await sandbox(dir, ["--", "sh", "-c", script, "sh", ...croft], { ...ambient, KUBECONFIG: "real" });
  expect(first).toMatchObject({ status: 7, stdout: "configmap/kept created\n" });
  expect(first.stderr).toMatch(/real: CLI \d.*real: API server v1\..*real: MinIO \d.*Hetzner +stand-in/s);
  const { CROFT_RUN_ID: run = "", ...env } = variables(path.join(dir, "first"));
  expect(Object.values(env)).not.toContain("real");
  expect(env.HCLOUD_TOKEN).toHaveLength(64);
  expect(env.AWS_ACCESS_KEY_ID).toBe(env.CROFT_SANDBOX_S3_ACCESS_KEY);
  expect(read(dir, "nested").trim()).toBe(run);
  expect(read(dir, ".sandbox/.gitignore")).toBe("*\n");
  expect(processesOf(run)).toEqual([]);

  const second = await sandbox(dir, ["sh", "-c", `${saveVariables} >second; kubectl get configmap kept -o name`]);
  expect(second).toMatchObject({ status: 0, stdout: "configmap/kept\n" });
  expect(variables(path.join(dir, "second"))).toMatchObject(env);
});

test("it refuses a second run in one folder, and leaves no process after Ctrl-C or its own SIGKILL", async () => {
  const dir = tempDir();
  const interrupted = await startIdle(dir);
  const refused = await sandbox(dir, ["true"]);
  expect(refused.status).toBe(1);
  expect(refused.stderr).toMatch(/^croft sandbox: another sandbox is running in .*\n$/);
  process.kill(-Number(interrupted.child.pid), "SIGINT");
  expect((await once(interrupted.child, "exit"))[0]).toBe(130);
  expect(processesOf(interrupted.run)).toEqual([]);

  const killed = await startIdle(dir);
  killed.child.kill("SIGKILL");
  await eventually(() => processesOf(killed.run).length === 0, 20);

  expect(await sandbox(dir, [...borrowed, "no-such-program"])).toMatchObject({ status: 127 });
  const { ports } = JSON.parse(read(dir, ".sandbox/world.json")) as { ports: { s3: number } };
  const squatter = net.createServer().listen(ports.s3, "127.0.0.1");
  const taken = await sandbox(dir, [...borrowed, "true"]).finally(() => squatter.close());
  expect(taken).toMatchObject({ status: 1, stderr: expect.stringContaining(`another program holds port ${ports.s3}`) });
});

test("with no programs and no installer, one message names the command to run", async () => {
  const { status, stderr } = await sandbox(tempDir(), ["true"], { PATH: tempDir(), XDG_CACHE_HOME: tempDir() });
  expect(status).toBe(1);
  expect(stderr).toContain("micromamba create -p DIR -c conda-forge pulumi-core=");
  expect(stderr).not.toMatch(/^\s+at /m);
});

/** The folders of the packages that an install of Croft brings, but for Pulumi's, which a sandbox starts without. */
function installedPackages(): string[] {
  const { packages } = JSON.parse(read(checkout, "package-lock.json")) as { packages: Record<string, { dev?: true }> };
  return Object.keys(packages).filter(
    (folder) =>
      folder && !packages[folder]?.dev && !folder.includes("@pulumi/") && fs.existsSync(path.join(checkout, folder)),
  );
}

// For anyone else, the tests above have shown it already.
const asRoot = process.getuid?.() === 0 ? test : test.skip;
asRoot("it needs no root", async () => {
  // Root's folders may be closed to others, so the user gets copies.
  const dir = fs.mkdtempSync(path.join(os.tmpdir(), "croft-user-"));
  try {
    const tools = findTools("pulumi", "kubectl", "minio", "etcd", "kube-apiserver", "kube-controller-manager");
    fs.mkdirSync(path.join(dir, "tools"));
    for (const [name, file] of Object.entries({ ...tools, node: process.execPath })) {
      fs.copyFileSync(file, path.join(dir, "tools", name));
    }
    for (const part of ["dist", ...installedPackages()]) {
      fs.cpSync(path.join(checkout, part), path.join(dir, part), { recursive: true });
    }
    fs.writeFileSync(path.join(dir, "Pulumi.yaml"), "name: mine\nruntime: nodejs\n");
    fs.chownSync(dir, 65534, 65534);
    const script = `
      const { runCommand, startSandbox } = require("./dist/sandbox");
      startSandbox().then(async ({ env, stop }) => {
        process.exitCode = await runCommand(["sh", "-c", "id -u && pulumi stack --show-name; echo $CROFT_RUN_ID"], env);
        await stop();
      });`;
    const env = { HOME: dir, PATH: `${dir}/tools:/usr/bin:/bin` };
    const child = spawn(path.join(dir, "tools/node"), ["-e", script], { cwd: dir, uid: 65534, gid: 65534, env });
    const [stdout, stderr] = await Promise.all(
      [child.stdout, child.stderr].map(async (s) => (await s.toArray()).join("")),
    );
    const [user, stack, run = ""] = String(stdout).split("\n");
    expect({ user, stack, stderr }).toEqual({
      user: "65534",
      stack: "local",
      stderr: expect.stringContaining("MinIO"),
    });
    expect(processesOf(run)).toEqual([]);
  } finally {
    fs.rmSync(dir, { recursive: true, force: true });
  }
});
