// `croft scan`. Each command loads its code only when it runs.
import { Command, Option } from "commander";
import { SEVERITIES } from "../../components/scans/state";
import { examples, group, withExits } from "../exits";

const results = () => require("./results") as typeof import("./results");

const onStack = (name: string, description: string): Command =>
  new Command(name)
    .description(description)
    .option("-s, --stack <name>", "the Pulumi stack to use (default: the selected stack)");

const withFormat = (command: Command): Command =>
  command
    .addOption(
      new Option("--format <format>", "how to print the findings").choices(["table", "json", "sarif"]).default("table"),
    )
    .addOption(new Option("--json", "short for --format json").implies({ format: "json" }))
    .option(
      "--fail-on <severity>",
      `exit with 2 if a finding has this severity or higher: ${SEVERITIES.join(", ").toLowerCase()} (default: findings do not fail the command)`,
    )
    .addHelpText(
      "after",
      "\nExit status: 0, 2 if a finding reaches the --fail-on severity, or 3 if the run failed, has not finished or (with --fail-on) is incomplete. Any other error exits with 1.",
    );

const FROM = [
  "--from <url>",
  "read the results from s3://BUCKET/scans/PLATFORM-ENVIRONMENT without a stack, using the AWS_* environment variables",
] as const;

export const scanCommand = group(new Command("scan"))
  .description("Run security scans, and read their results.")
  .addCommand(
    withFormat(
      onStack("run", "Run a scan now, wait for it to finish, and print its findings.").argument(
        "<scan>",
        "the scan's name",
      ),
    )
      .option("--no-wait", "print the run's GUID, and do not wait")
      .option("--kubeconfig <file>", "the kubeconfig file to use (default: the same as kubectl)")
      .option("--context <name>", "the kubeconfig context to use (default: the current context)")
      .addHelpText(...examples("croft scan run perimeter --fail-on high"))
      .action((scan, options) => (require("./run") as typeof import("./run")).run(scan, options)),
  )
  .addCommand(
    withExits(onStack("list", "List each scan's most recent runs."), {
      0: "the runs were listed",
      1: "the stack or the bucket cannot be read",
    })
      .argument("[scan]", "a scan's name (default: all)")
      .option("--all", "list every run (default: the last 10)")
      .option(...FROM)
      .option("--json", "print the result as JSON")
      .action((scan, options) => results().list(scan, options)),
  )
  .addCommand(
    withFormat(
      onStack("results", "Print the findings of a run, each marked as new, unchanged or fixed.").argument(
        "<scan>",
        "the scan's name",
      ),
    )
      .option("--run <guid>", "the run's GUID, or a prefix of it (default: the last finished run)")
      .option(...FROM)
      .addHelpText(...examples("croft scan results perimeter --format sarif > perimeter.sarif"))
      .action((scan, options) => results().results(scan, options)),
  )
  .addCommand(
    withExits(new Command("explain"), {
      0: "the settings were printed",
      1: "the config is invalid, or has no such scan or rule",
    })
      .description(
        "Show the affinity and tolerations of each Kubernetes Job of a scan, and which setting each comes from.",
      )
      .argument("<file>", "the config file")
      .argument("[scan]", "a scan's name (default: all)")
      .option("--env <name>", "the environment to use (default: the config without overrides)")
      .option(
        "--via <rules>",
        "show the scan that this comma-separated chain of cascading rules starts (default: the first scan, and the scan that each rule starts)",
      )
      .option("--json", "print the result as JSON")
      .action((file, scan, options) =>
        (require("./explain") as typeof import("./explain")).explain(file, scan, options),
      ),
  );
