import fs from "node:fs";
import path from "node:path";
import { parse } from "yaml";
import { checkout } from "../support/exec";
import { createProject, ONE_CHECKPOINT, PLAIN_NODE, type TestProject } from "../support/project";
import { time } from "./measure";

/** The shipped program, on the project's cloud.yaml. */
export const PROGRAM = `module.exports = require(${JSON.stringify(path.join(checkout, "stacks/main.js"))});`;

/** What the shipped program begins with. */
export const TUNING = `require(${JSON.stringify(path.join(checkout, "dist/components/speed.js"))}).speedUpSdk();`;

/** How the shipped program runs, and how a plain compiled one does. */
const SHIPPED = parse(fs.readFileSync(path.join(checkout, "Pulumi.yaml"), "utf8")).runtime;
export const PLAIN = { name: "nodejs", options: { typescript: false } };

/** Deploys a config with the shipped program, or another, and counts the resources in its state. */
export async function deploy(config: string, program = PROGRAM): Promise<{ project: TestProject; count: number }> {
  const project = createProject({ files: { "cloud.yaml": config, "index.js": program }, env: PLAIN_NODE });
  // This `up` is not measured, and a checkpoint for each step would take minutes.
  await project.up({ env: ONE_CHECKPOINT });
  const count = JSON.parse(project.stateText()).checkpoint.latest.resources.length;
  console.error(`deployed ${count} resources in ${project.dir}`);
  return { project, count };
}

/** The seconds that a preview of the program takes. It throws unless the engine finds every resource unchanged. */
export function preview(project: TestProject, program: string, runtime: object = SHIPPED): Promise<number> {
  project.write({ "index.js": program, "Pulumi.yaml": JSON.stringify({ name: project.name, runtime }) });
  return time(() => project.exec(["pulumi", "preview", "--non-interactive", "--expect-no-changes"]));
}
