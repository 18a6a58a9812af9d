import { Command } from "commander";
import { examples, withExits } from "../exits";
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
  console.log("To boot its server on this machine, see node_modules/pulumi-croft/docs/tutorial.md.");
}

export const initCommand = withExits(new Command("init"), {
  0: "the project was created",
  1: "nothing was written: the name is invalid, a file already exists, or the folder is not writable",
})
  .description(
    "Create a starter project: an app and its database on one server, a bucket and a secret. Existing files are never overwritten.",
  )
  .argument("[dir]", "the project's folder, created if it does not exist", ".")
  .option("--name <name>", "the name of the project and its platform (default: the folder's name)")
  .option("--json", "print the name, the files and the next commands as JSON")
  .addHelpText(...examples("croft init", "croft init infra --name shop"))
  .action(init);
