// `croft smoke`: two servers with a link between them, in a real Hetzner project, from nothing and back to nothing.
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { PlatformSummary } from "../../components";
import { loadConfig } from "../../components/config/load";
import { SECOND } from "../../components/core/duration";
import { CroftError, messageOf } from "../../components/core/errors";
import { httpRequest } from "../../components/core/http";
import { shellQuote } from "../../components/core/text";
import { listOffers, type Offer, pickOffer } from "../../components/hosts/commands";
import { confirm } from "../ask";
import { askProviders, PACKAGE, Scratch } from "../scratch";
import { pulumi } from "../stack";
import { printJson } from "../table";
import { Runner } from "./runner";

const EXIT = { failed: 1, left: 2 };
const BIN = join(PACKAGE, "bin/croft.js");
const CROFT = [process.execPath, BIN];
const UNATTENDED = ["--yes", "--skip-preview", "--non-interactive"];
const PROGRAM = `const { loadConfig, Platform } = require("pulumi-croft");
exports.summary = new Platform("smoke", loadConfig("cloud.yaml", { environment: "test" })).summary;`;

export interface SmokeOptions {
  location?: string;
  type?: string;
  image: string;
  port: string;
  yes?: boolean;
  json?: boolean;
}

interface Check {
  name: string;
  passed: boolean;
}

export interface Report {
  /** The value of the label `croft/cloud` on all that was made. */
  cloud: string;
  checks: Check[];
  interrupted: boolean;
  /** What Hetzner still has. Null where it could not be asked. */
  left: string[] | null;
}

function writeConfig({ dir }: Scratch, cloud: string, { location, type, image, port }: SmokeOptions): void {
  const service = {
    ...{ type: "docker", image, stateless: true, hetznerInstanceType: type },
    endpoints: [{ containerPort: /^\d+$/.test(port) ? Number(port) : port }],
  };
  const providers = [{ type: "hcloud", defaultLocation: location }];
  const file = join(dir, "cloud.yaml");
  const services = [
    { ...service, name: "api" },
    { ...service, name: "web", links: ["api"] },
  ];
  writeFileSync(file, JSON.stringify({ name: cloud, protect: false, providers, services }, undefined, 2));
  loadConfig(file, { environment: "test" });
}

function onSale(wanted: Pick<SmokeOptions, "type" | "location">): { type: string; location: string } {
  const offers = askProviders<Offer[]>(require.resolve("./offers-program"), {});
  const offer = pickOffer(offers, wanted);
  if (offer) return offer;
  const what = `${wanted.type ?? "x86 server"}${wanted.location ? ` in ${wanted.location}` : ""}`;
  throw new CroftError(
    `Hetzner has no ${what} on sale. ${listOffers(offers)}\n    fix: name one of those with --type and --location`,
  );
}

const leftOf = (cloud: string): string[] => askProviders(require.resolve("./leftovers-program"), cloud);

async function answers(scratch: Scratch): Promise<boolean> {
  try {
    const { stdout } = pulumi(scratch.stack, ["stack", "output", "summary", "--json"], scratch.options());
    const [url = ""] = (JSON.parse(stdout) as PlatformSummary).services.web?.urls ?? [];
    const { status } = await httpRequest(url, { timeout: 20 * SECOND });
    console.error(`${url} answered ${status}.`);
    return status < 400;
  } catch (error) {
    console.error(`The service does not answer: ${messageOf(error)}`);
    return false;
  }
}

/** Stops at the first that fails. */
async function check(scratch: Scratch, runner: Runner): Promise<Check[]> {
  const steps = {
    "the stack deploys": () => runner.run(["pulumi", "up", ...UNATTENDED]),
    "the service answers over HTTP": () => answers(scratch),
    "the hosts are healthy, and the link between them answers": () => runner.run([...CROFT, "status"]),
    "a second update would change nothing": () =>
      runner.run(["pulumi", "preview", "--expect-no-changes", "--non-interactive"]),
  };
  const checks: Check[] = [];
  for (const [name, step] of Object.entries(steps)) {
    console.error(`Checking that ${name}...`);
    checks.push({ name, passed: await step() });
    if (!checks.at(-1)?.passed) break;
  }
  return checks;
}

async function cleanUp(cloud: string, runner: Runner): Promise<Report["left"]> {
  runner.beginCleanUp();
  console.error("Removing the stack...");
  const repair = () => runner.run([...CROFT, "repair", "--yes"]);
  const destroy = () => runner.run(["pulumi", "destroy", ...UNATTENDED]);
  // An abandoned update may have made what its state lacks.
  if (runner.interrupted) await repair();
  if (!(await destroy())) await repair().then(destroy);
  try {
    return leftOf(cloud);
  } catch (error) {
    console.error(messageOf(error));
    return null;
  }
}

function byHand({ dir, stack, variables }: Scratch, cloud: string): string {
  const settings = Object.entries(variables).map(([name, value]) => `${name}=${shellQuote(value)}`);
  return (
    `  cd ${shellQuote(dir)} && unset PULUMI_CONFIG_PASSPHRASE && export ${settings.join(" ")}\n` +
    `  ${shellQuote(BIN)} repair -s ${stack} && pulumi destroy -s ${stack}\n` +
    `Or delete, in Hetzner's console, all that has the label croft/cloud=${cloud}.`
  );
}

function describe({ checks, interrupted, left }: Report): string {
  const failure = interrupted ? "stopped" : "FAILED";
  const lines = checks.map(({ name, passed }) => `${(passed ? "ok" : failure).padEnd(9)}${name}`);
  if (left === null) lines.push("Hetzner could not be asked what is left.");
  else if (left.length === 0) lines.push("Nothing is left at Hetzner.");
  else lines.push("These are still at Hetzner, and may cost money:", ...left.map((item) => `  ${item}`));
  return lines.join("\n");
}

export async function smoke(given: SmokeOptions): Promise<void> {
  if (!process.env.HCLOUD_TOKEN) {
    throw new CroftError("HCLOUD_TOKEN is not set.\n    fix: set it to a read and write token of a Hetzner project");
  }
  const options = { ...given, ...onSale(given) };
  const cost =
    `This creates two ${options.type} servers with an IPv4 address each in ${options.location}, in the project of HCLOUD_TOKEN, ` +
    "and removes them after some minutes. That costs money: Hetzner bills each started hour.";
  if (options.yes) console.error(cost);
  else await confirm(cost, "pay");

  const cloud = `smoke-${randomBytes(4).toString("hex")}`;
  const scratch = new Scratch("croft-smoke", PROGRAM);
  try {
    writeConfig(scratch, cloud, options);
    // With a token that does not work, nothing could be confirmed at the end.
    if (leftOf(cloud).length > 0)
      throw new CroftError(`The name ${cloud} is in use. Run this again to get another name.`);
  } catch (error) {
    scratch.remove();
    throw error;
  }
  const runner = new Runner(scratch);
  console.error(`If this process is killed, delete its resources with:\n${byHand(scratch, cloud)}\n`);
  const checks = await check(scratch, runner);
  const report = { cloud, checks, interrupted: runner.interrupted, left: await cleanUp(cloud, runner) };
  if (options.json) printJson(report);
  else console.log(describe(report));
  if (!checks[0]?.passed && !runner.interrupted) {
    console.error("If Hetzner refused the order, run this again with another --location or --type.");
  }
  if (report.left?.length !== 0) {
    console.error(`The stack's state is kept. To remove the rest:\n${byHand(scratch, cloud)}`);
    process.exitCode = EXIT.left;
    return;
  }
  scratch.remove();
  if (checks.some(({ passed }) => !passed)) process.exitCode = EXIT.failed;
}
