// The CLI, given input that is meant to exhaust it. A test checks each refusal, and the benchmark what it costs.
import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";
import { MIB } from "../../components/core/schema/limits";
import { CROFT } from "./exec";
import { writeConfig } from "./files";
import { HOSTILE } from "./hostile";

const METER = `process.on("exit", () => console.log(JSON.stringify(process.resourceUsage())));
  require(${JSON.stringify(CROFT[1])});`;

interface Refusal {
  status: unknown;
  stderr: string;
  expected: RegExp;
  usage: () => NodeJS.ResourceUsage;
}

function croft(args: string[], expected: RegExp, env: NodeJS.ProcessEnv = {}): Promise<Refusal> {
  // A shell forks the CLI, as a process inherits its parent's peak memory.
  const command = ["-c", '"$@"; exit $?', "sh", process.execPath, "-e", METER, ...args];
  return new Promise((resolve) =>
    execFile("sh", command, { env: { ...process.env, ...env }, timeout: 120_000 }, (error, stdout, stderr) =>
      resolve({ status: error?.code, stderr, expected, usage: () => JSON.parse(stdout) }),
    ),
  );
}

function unwrittenPipe(): Promise<Refusal> {
  const file = writeConfig("name: a\nmanifests: [pipe]");
  execFileSync("mkfifo", [path.join(path.dirname(file), "pipe")]);
  return croft(["validate", file], /pipe: it is a pipe that nothing writes to/);
}

async function endlessResult(): Promise<Refusal> {
  const chunk = Buffer.alloc(MIB, " ");
  const server = http.createServer((request, response) => {
    const key = "scans/a/web/runs/20260101T000000Z_1.json";
    if (request.url?.includes("list-type")) return response.end(`<R><Contents><Key>${key}</Key></Contents></R>`);
    return response.on("drain", () => response.write(chunk)).write(chunk);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const env = { AWS_ENDPOINT_URL: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, AWS_CA_BUNDLE: "" };
  const args = ["scan", "results", "web", "--from", "s3://findings/scans/a"];
  return croft(args, /Cannot read scans\/a\/web\/runs.* larger than 64 MiB/, env).finally(() => server.close());
}

export const REFUSALS: [string, () => Promise<Refusal>][] = [
  ...Object.entries(HOSTILE).map(([name, make]): [string, () => Promise<Refusal>] => [
    name,
    () => {
      const { config, files, refusal } = make();
      return croft(["validate", writeConfig(config, files)], refusal);
    },
  ]),
  ["a pipe that nothing writes to", unwrittenPipe],
  ["a scan's result that has no end", endlessResult],
];
