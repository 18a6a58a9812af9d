// `npm start`: deploys the `local` stack into the sandbox, and says what is there.
import { execFileSync } from "node:child_process";
import path from "node:path";
import { Command } from "commander";
import type { PlatformSummary } from "../components";
import { report, runCommand, startSandbox } from "../sandbox";

const CHECKOUT = path.resolve(__dirname, "../..");
const STACK = ["--stack", "local"];

function describe({ namespace, services, buckets, secrets, guids, scans }: PlatformSummary): string {
  const rows = [
    ...Object.entries(services).map(([name, { servers }]) => ["service", name, `on ${servers.join(", ")}`]),
    ...Object.entries(buckets).map(([name, { bucketName, url }]) => ["bucket", name, `${bucketName} at ${url}`]),
    ...Object.entries(secrets).map(([name, { keys }]) => ["secret", name, `keys: ${keys.join(", ")}`]),
    ...Object.entries(guids).map(([name, guid]) => ["guid", name, guid]),
    ...scans.map((name) => ["scan", name, "declared; nothing runs it in the sandbox"]),
  ];
  const width = Math.max(...rows.map(([, name = ""]) => name.length)) + 2;
  return [
    "The local stack holds:",
    ...rows.map(([kind = "", name = "", detail]) => `  ${kind.padEnd(9)}${name.padEnd(width)}${detail}`),
    "",
    "The sandbox has stopped, and keeps its data in .sandbox/. Next, try:",
    ...(namespace ? [`  npx croft sandbox -- kubectl -n ${namespace} get configmaps,secrets,scheduledscans`] : []),
    "  ls .sandbox/hosts                              # the files that each server would get",
    "  npx croft sandbox -- pulumi preview            # after an edit to stacks/cloud.yaml",
    "  npx croft sandbox -- pulumi preview -s prod    # another environment",
  ].join("\n");
}

async function start(options: { official?: boolean }): Promise<void> {
  const sandbox = await startSandbox({ ...options, dir: CHECKOUT });
  try {
    if ((await runCommand(["pulumi", "up", "--yes", ...STACK], sandbox.env, CHECKOUT)) !== 0) {
      process.exitCode = 1;
      return;
    }
    const output = execFileSync("pulumi", ["stack", "output", "summary", "--json", ...STACK], {
      cwd: CHECKOUT,
      env: sandbox.env,
    });
    console.log(`\n${describe(JSON.parse(output.toString()) as PlatformSummary)}`);
  } finally {
    await sandbox.stop();
  }
}

new Command("npm start --")
  .description("Deploy the local stack into the sandbox.")
  .option("--official", "use the official kubernetes, random and tls plugins where they are installed")
  .action(start)
  .parseAsync()
  .catch(report);
