import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { CROFT, sandboxEnv, type TestProject } from "./index";

/** Starts a `croft` command that runs until it is ended, and waits for its first line of JSON. */
export async function started(project: TestProject, ...args: string[]) {
  const env = { ...sandboxEnv, PULUMI_BACKEND_URL: pathToFileURL(project.backend).href, PULUMI_STACK: project.stack };
  const child = spawn(CROFT[0], [CROFT[1], ...args, "--json"], {
    cwd: project.dir,
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exit = once(child, "exit");
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const next = async () => JSON.parse((await lines.next()).value);
  return { first: await next(), next, end: async () => child.kill("SIGINT") && (await exit)[0] };
}
