// `npm start`: deploys the `local` stack into the sandbox, and says what is there.
import { execFileSync } from "node:child_process";
import path from "node:path";
import { Command } from "commander";
import type { PlatformSummary } from "../components";
import { httpRequest } from "../components/core/http";
import { retry } from "../components/core/retry";
import { report, runCommand, withSandbox } from "../sandbox";

const CHECKOUT = path.resolve(__dirname, "../..");
const STACK = ["--stack", "local"];

function describe({ services, buckets, secrets, guids, scans }: PlatformSummary, booted: boolean): string {
  const rows = [
    ...Object.entries(services).map(([name, { servers }]) => ["service", name, `on ${servers.join(", ")}`]),
    ...Object.entries(buckets).map(([name, { bucketName, url }]) => ["bucket", name, `${bucketName} at ${url}`]),
    ...Object.entries(secrets).map(([name, { keys }]) => ["secret", name, `keys: ${keys.join(", ")}`]),
    ...Object.entries(guids).map(([name, guid]) => ["guid", name, guid]),
    ...scans.map((name) => ["scan", name, booted ? "a CronJob" : "a CronJob, which runs only with --boot"]),
  ];
  const width = Math.max(...rows.map(([, name = ""]) => name.length)) + 2;
  return [
    "The local stack holds:",
    ...rows.map(([kind = "", name = "", detail]) => `  ${kind.padEnd(9)}${name.padEnd(width)}${detail}`),
  ].join("\n");
}

/** A new server needs a moment to get its certificate. */
function ask(url: string, ca: string | undefined): Promise<string> {
  return retry(() => httpRequest(url, { ca, agent: false, timeout: 5000 }), { pauses: [500], timeout: 30_000 }).then(
    ({ status, body }) => `\n${url} answered ${status}: ${body.toString().split("\n")[0]?.slice(0, 80)}`,
    (error: Error) => `\n${url} did not answer: ${error.message}`,
  );
}

function nextWhenBooted(urls: string[], { scans }: PlatformSummary): string[] {
  return [
    "The sandbox has stopped, and keeps its disks in .sandbox/booted/. Its servers come back with it, and can be",
    "reached only from inside it. Next, try:",
    ...urls.map((url) => `  npx croft sandbox --boot -- curl --retry 10 --retry-all-errors ${url}`),
    ...scans.map((name) => `  npx croft sandbox --boot -- npx croft scan run ${name}`),
    "  npx croft sandbox --boot -- bash    # a shell in which the servers stay up, with pulumi and kubectl",
  ];
}

function next({ namespace }: PlatformSummary): string[] {
  return [
    "The sandbox has stopped, and keeps its data in .sandbox/. Next, try:",
    ...(namespace ? [`  npx croft sandbox -- kubectl -n ${namespace} get configmaps,secrets,cronjobs`] : []),
    "  ls .sandbox/hosts                              # the files that each server would get",
    "  npx croft sandbox -- pulumi preview            # after an edit to stacks/cloud.yaml",
    "  npx croft sandbox -- pulumi preview -s prod    # another environment",
  ];
}

async function deploy(env: NodeJS.ProcessEnv): Promise<number> {
  if ((await runCommand(["pulumi", "up", "--yes", ...STACK], env, CHECKOUT)) !== 0) return 1;
  const output = execFileSync("pulumi", ["stack", "output", "summary", "--json", "--show-secrets", ...STACK], {
    cwd: CHECKOUT,
    env,
  });
  const summary = JSON.parse(output.toString()) as PlatformSummary;
  const booted = env.CROFT_SANDBOX_CA;
  const urls = booted ? Object.values(summary.services).flatMap((service) => service.urls) : [];
  const answers = await Promise.all(urls.filter((url) => url.startsWith("https:")).map((url) => ask(url, booted)));
  const hints = booted ? nextWhenBooted(urls, summary) : next(summary);
  console.log(["", describe(summary, booted !== undefined), ...answers, "", ...hints].join("\n"));
  return 0;
}

new Command("npm start --")
  .description("Deploy the local stack into the sandbox.")
  .option("--boot", "boot each server as a local Debian guest, which needs Linux and root (default: no server boots)")
  .option(
    "--official",
    "use the official kubernetes, random and tls plugins, if installed (default: built-in stand-ins)",
  )
  .action((options: { boot?: boolean; official?: boolean }) => withSandbox({ ...options, dir: CHECKOUT }, deploy))
  .parseAsync()
  .catch(report);
