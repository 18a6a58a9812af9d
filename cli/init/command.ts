import { Command } from "commander";
import { withExits } from "../exits";
import { printJson } from "../table";

function init(dir: string, { name, json }: { name?: string; json?: boolean }): void {
  const { writeProject } = require("./write") as typeof import("./write");
  const { nextCommands } = require("./next") as typeof import("./next");
  const project = writeProject(dir, name);
  const next = nextCommands(dir);
  if (json) return printJson({ ...project, next });
  console.log(`Wrote the project "${project.name}": ${project.files.join(", ")}.`);
  console.log("\nTry it in the sandbox, which needs no account:");
  for (const command of next) console.log(`  ${command}`);
  console.log("\nThen edit cloud.yaml. Its first lines say how to deploy it for real.");
}

export const initCommand = withExits(new Command("init"), {
  0: "the project is written",
  1: "nothing is written: the name is bad, a file is in the way, or the folder cannot be written",
})
  .description(
    "Write a small project: an app and its database on one server, a bucket and a secret. It overwrites nothing.",
  )
  .argument("[dir]", "the project's folder, which is made if need be", ".")
  .option("--name <name>", "the name of the project and its platform (default: the folder's)")
  .option("--json", "print the name, the files and the next commands")
  .action(init);
