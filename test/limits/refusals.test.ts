// These run alone. Where two processors share a core, other work lengthens even a process's own processor time.
import { execFile, execFileSync } from "node:child_process";
import http from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";
import { MIB } from "../../components/core/limits";
import { CROFT } from "../support/exec";
import { writeConfig } from "../support/files";
import { HOSTILE } from "../support/hostile";

const [, bin] = CROFT;
const METER = `process.on("exit", () => console.log(JSON.stringify(process.resourceUsage())));
  require(${JSON.stringify(bin)});`;

// The first command in a checkout may have to build it.
beforeAll(() => void execFileSync(process.execPath, [bin, "--help"]));

/** Runs the CLI, and expects a quick refusal. The time is the processor's. */
async function expectRefusal(args: string[], refusal: RegExp, env: NodeJS.ProcessEnv = {}): Promise<void> {
  // A shell forks the CLI, as a process inherits its parent's peak memory.
  const command = ["-c", '"$@"; exit $?', "sh", process.execPath, "-e", METER, ...args];
  const { status, stdout, stderr } = await new Promise<{ status: unknown; stdout: string; stderr: string }>((resolve) =>
    execFile("sh", command, { env: { ...process.env, ...env }, timeout: 60_000 }, (error, stdout, stderr) =>
      resolve({ status: error?.code, stdout, stderr }),
    ),
  );
  expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringMatching(refusal) });
  expect(stderr).not.toMatch(/^\s+at /m);
  expect(stderr.length).toBeLessThan(100_000);
  const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stdout) as NodeJS.ResourceUsage;
  expect((userCPUTime + systemCPUTime) / 1e6).toBeLessThan(2);
  expect(maxRSS / 1024).toBeLessThan(512);
}

describe("the CLI refuses, in under 2 s and 512 MiB,", () => {
  test.each(Object.entries(HOSTILE))("%s", async (_, make) => {
    const { config, files, refusal } = make();
    await expectRefusal(["validate", writeConfig(config, files)], refusal);
  });

  test("a pipe that nothing writes to", async () => {
    const file = writeConfig("name: a\nmanifests: [pipe]");
    execFileSync("mkfifo", [path.join(path.dirname(file), "pipe")]);
    await expectRefusal(["validate", file], /pipe: it is a pipe that nothing writes to/);
  });

  test("a scan's result that has no end", async () => {
    const chunk = Buffer.alloc(MIB, " ");
    const server = http.createServer((request, response) => {
      const key = "scans/a/web/runs/20260101T000000Z_1.json";
      if (request.url?.includes("list-type")) return response.end(`<R><Contents><Key>${key}</Key></Contents></R>`);
      return response.on("drain", () => response.write(chunk)).write(chunk);
    });
    await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
    const env = { AWS_ENDPOINT_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, AWS_CA_BUNDLE: "" };
    const args = ["scan", "results", "web", "--from", "s3://findings/scans/a"];
    await expectRefusal(args, /Cannot read scans\/a\/web\/runs.* larger than 64 MiB/, env).finally(() =>
      server.close(),
    );
  });
});
