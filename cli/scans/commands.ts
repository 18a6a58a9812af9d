// `croft scan`. Each command loads its code only when it runs.
import { Command, Option } from "commander";
import { SEVERITIES } from "../../components/scans/state";
import { group, withExits } from "../exits";

const results = () => require("./results") as typeof import("./results");

const onStack = (name: string, description: string): Command =>
  new Command(name).description(description).option("-s, --stack <name>", "the stack (default: the selected one)");

const withFormat = (command: Command): Command =>
  command
    .addOption(
      new Option("--format <format>", "how to print the findings").choices(["table", "json", "sarif"]).default("table"),
    )
    .addOption(new Option("--json", "short for --format json").implies({ format: "json" }))
    .option(
      "--fail-on <severity>",
      `exit with 2 for a finding that is at least this severe: ${SEVERITIES.join(", ").toLowerCase()}`,
    )
    .addHelpText(
      "after",
      "\nExit status: 0, 2 for such a finding, 3 if the run has failed or not ended, or is incomplete under --fail-on, and 1 for any other error.",
    );

const FROM = [
  "--from <url>",
  "with no stack: s3://BUCKET/scans/PLATFORM-ENVIRONMENT, reached by the AWS_* variables",
] as const;

export const scanCommand = group(new Command("scan"))
  .description("Run scans, and read their results.")
  .addCommand(
    withFormat(
      onStack("run", "Start a run now, wait for it, and print its findings.").argument("<scan>", "the scan's name"),
    )
      .option("--no-wait", "print the run's GUID, and do not wait")
      .option("--kubeconfig <file>", "the kubeconfig (default: kubectl's)")
      .option("--context <name>", "its context (default: the current one)")
      .action((scan, options) => (require("./run") as typeof import("./run")).run(scan, options)),
  )
  .addCommand(
    withExits(onStack("list", "List each scan's last runs."), {
      0: "they were read",
      1: "the stack or the bucket cannot be read",
    })
      .argument("[scan]", "a scan's name (default: all)")
      .option("--all", "list every run, and not only the last 10")
      .option(...FROM)
      .option("--json", "print JSON")
      .action((scan, options) => results().list(scan, options)),
  )
  .addCommand(
    withFormat(
      onStack("results", "Print a run's findings, as new, unchanged or fixed.").argument("<scan>", "the scan's name"),
    )
      .option("--run <guid>", "the run, or the start of its GUID (default: the last that has ended)")
      .option(...FROM)
      .action((scan, options) => results().results(scan, options)),
  )
  .addCommand(
    withExits(new Command("explain"), {
      0: "it was explained",
      1: "the config has mistakes, or lacks that scan or rule",
    })
      .description("Show each Job's affinity and tolerations, and where they come from.")
      .argument("<file>", "the config file")
      .argument("[scan]", "a scan's name (default: all)")
      .option("--env <name>", "the environment (default: the base)")
      .option(
        "--via <rules>",
        "the scan that these rules lead to, joined by commas (default: the first, and each rule's)",
      )
      .option("--json", "print JSON")
      .action((file, scan, options) =>
        (require("./explain") as typeof import("./explain")).explain(file, scan, options),
      ),
  );
