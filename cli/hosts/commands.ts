// The commands that act on a stack's hosts. Each loads its code, and the SSH client, only when it runs.
import { Command, InvalidArgumentError } from "commander";
import { parseDuration } from "../../components/core/duration";
import { examples, FAILED, group, UNREACHABLE } from "../exits";
import type { Selection } from "./select";

const integer = (least: number, most: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
};

/** For systemd, to which a bare duration is no time. */
function moment(text: string): string {
  const length = parseDuration(text);
  return length === undefined ? text : `${length}ms ago`;
}

function command(name: string, description: string, exits: string): Command {
  return new Command(name)
    .description(description)
    .option("-s, --stack <name>", "the Pulumi stack to use (default: the selected stack)")
    .addHelpText("after", `\nExit status: ${exits}\nA usage error or an unreadable stack exits with 1.`);
}

/** What a shared server's name means to each command that takes one. */
const ON_SHARED_SERVER: Record<string, string> = {
  ...Object.fromEntries(
    ["status", "logs", "releases", "now", "list", "verify"].map((it) => [it, " to select all its services"]),
  ),
  ssh: "",
  test: "",
  tunnel: "; a shared server also needs a port",
  update: "; for services on a shared server, give the server's name",
};

/** A command that takes a service, which is optional where `service` is in square brackets. */
function onService(name: string, description: string, service: string, instances: string, exits: string): Command {
  const shared = ON_SHARED_SERVER[name] ?? " that is not shared";
  const all = service.startsWith("[") ? " (default: all)" : "";
  return command(name, description, exits)
    .argument(service, `the name of a service, or of a server${shared}${all}`)
    .option("-i, --instance <index>", `act on one instance, counted from 0 (default: ${instances})`, integer(0, 999));
}

const exits = (failure: string): string => `0, ${FAILED} if ${failure}, or ${UNREACHABLE} if a host cannot be reached.`;

const openssh = () => require("./openssh") as typeof import("./openssh");
const maintain = () => require("./maintain") as typeof import("./maintain");
const releases = () => require("./releases") as typeof import("./releases");
const backup = () => require("./backup") as typeof import("./backup");

const FROM = ["--from <repository>", "use only this backup repository: local or s3 (default: both)"] as const;

const backupCommand = group(new Command("backup"))
  .description("Take, list, restore and verify the backups of services.")
  .addCommand(
    onService("now", "Take a backup now, in every backup repository.", "[service]", "all", exits("a backup fails"))
      .option("--full", "for PostgreSQL, take a full backup even if none is due")
      .option("--json", "print the result as JSON")
      .addHelpText(...examples("croft backup now db"))
      .action((service, options) => backup().now(service, options)),
  )
  .addCommand(
    onService("list", "List the backups in each repository.", "[service]", "all", exits("a repository cannot be read"))
      .option("--json", "print the result as JSON")
      .action((service, options) => backup().list(service, options)),
  )
  .addCommand(
    onService(
      "restore",
      "Restore a service's data from a backup, replacing its current data.",
      "<service>",
      "the only one",
      exits("the restore fails"),
    )
      .option(
        "--to <time>",
        'the point in time to restore, such as "2026-01-31 14:05 UTC" or "20m ago" (default: the latest data)',
      )
      .option(...FROM)
      .option("--allow-older", "fall back to an older backup if the newest cannot be restored (default: fail)")
      .option("-y, --yes", "do not ask for confirmation")
      .option("--json", "print the result as JSON")
      .addHelpText(...examples("croft backup restore db", 'croft backup restore db --to "20m ago"'))
      .action((service, options) => backup().restore(service, options)),
  )
  .addCommand(
    onService(
      "verify",
      "Test the backups: restore each repository's newest backup into a temporary folder, and check the data.",
      "[service]",
      "all",
      exits("a backup fails the test"),
    )
      .option(...FROM)
      .option("--json", "print the result as JSON")
      .action((service, options) => backup().verify(service, options)),
  );

const jobs = () => require("./jobs") as typeof import("./jobs");

const onJob = (name: string, description: string, verb: "now" | "output", failure: string): Command =>
  command(name, description, exits(failure))
    .argument("<service>", "the name of a docker service")
    .argument("<job>", "the name of one of the service's jobs")
    .option("--json", "print one JSON object per line")
    .action((service, job, options) => jobs().show(verb, service, job, options));

const jobsCommand = group(new Command("jobs"))
  .description("List and run the scheduled jobs of services, and show their output.")
  .addCommand(
    command(
      "list",
      "List each job's last and next run. This is the default subcommand.",
      exits("a job has failed or is overdue"),
    )
      .argument("[service]", "the name of a service, or of a server to select all its services (default: all)")
      .option("--json", "print the result as JSON")
      .action((service, options) => jobs().list(service, options)),
    { isDefault: true },
  )
  .addCommand(
    onJob(
      "run",
      "Run a job now, and show its output. The job keeps running if you interrupt this command.",
      "now",
      "the job fails or is already running",
    ),
  )
  .addCommand(onJob("logs", "Show the output of a job's current or last run.", "output", "the job has never run"));

const alertsCommand = group(new Command("alerts"))
  .description("Test the alerts that servers send.")
  .addCommand(
    onService(
      "test",
      "Send a test alert from each server to each webhook.",
      "[service]",
      "all",
      exits("a webhook does not accept the alert"),
    )
      .option("--json", "print the result as JSON")
      .action((service, options) => (require("./alerts") as typeof import("./alerts")).test(service, options)),
  );

export const hostCommands: Command[] = [
  backupCommand,
  jobsCommand,
  alertsCommand,

  onService(
    "status",
    "Show each service's health, resource use, backups and jobs, and whether the recovery kit is up to date.",
    "[service]",
    "all",
    exits(
      "a service is not healthy, a disk is nearly full, a certificate expires soon, alerts are not delivered, or a backup, a restore drill or a job is overdue or has failed",
    ),
  )
    .option("--kit <file>", "the recovery kit file (default: $CROFT_KIT, or croft-kit.STACK.json)")
    .option("--json", "print the result as JSON")
    .addHelpText(...examples("croft status", "croft status web --stack prod"))
    .action((service, options) => (require("./status") as typeof import("./status")).status(service, options)),

  onService(
    "logs",
    "Show a service's logs. Secrets that Croft delivered to the service are masked.",
    "<service>",
    "all",
    exits("the journal cannot be read"),
  )
    .option("-n, --lines <count>", "the number of recent lines to show from each host", integer(0, 1_000_000), 100)
    .option("--since <time>", 'show only lines since this time, such as 15m, today or "2026-01-31 14:00 UTC"', moment)
    .option("--access", "show the HTTP access log instead of the service's output")
    .option("-f, --follow", "keep printing new lines")
    .option("--json", "print one JSON object per line")
    .addHelpText(...examples("croft logs web --follow", "croft logs web --access --since 15m"))
    .action((service, options) =>
      options.access
        ? (require("../logs/visits") as typeof import("../logs/visits")).visits(service, options)
        : (require("../logs/logs") as typeof import("../logs/logs")).logs(service, options),
    ),

  onService(
    "ssh",
    "Open a root shell on a host, or run a command there.",
    "<service>",
    "the first",
    "the remote command's, or 255 if the host cannot be reached.",
  )
    .argument("[command...]", "the command, after --. The host's shell interprets it, as with ssh (default: a shell)")
    .option("-t, --tty", "allocate a terminal for the command")
    .addHelpText(...examples("croft ssh web", "croft ssh web -- df -h"))
    .action((service, words, options) => openssh().ssh(service, words, options)),

  onService(
    "run",
    "Run a one-off command in a new container that has a service's image, environment variables and data.",
    "<service>",
    "the first",
    "the command's, or 255 if it cannot be started or the connection is lost.",
  )
    .argument("<command...>", "the command, after --. It replaces the image's CMD, and runs without a shell")
    .option("-t, --tty", "allocate a terminal for the command (default: when run from a terminal)")
    .option("-T, --no-tty", "do not allocate a terminal")
    .showHelpAfterError("Put -- before the command, as in: croft run web -- ls -l")
    .addHelpText(...examples("croft run web -- bin/console"))
    .action((service, words, options) => (require("./run") as typeof import("./run")).run(service, words, options)),

  onService(
    "releases",
    "List the current and earlier releases that are stored on each host.",
    "[service]",
    "all",
    exits("a host has no release"),
  )
    .option("--json", "print the result as JSON")
    .action((service, options) => releases().releases(service, options)),

  command(
    "rollback",
    "Roll back a service, and the services that share its image, to an earlier image stored on the host. They stay pinned to it until you deploy a new image.",
    exits("the earlier image fails its health check"),
  )
    .argument("<service>", "the name of a docker service")
    .option("--to <release>", "a release number or image tag from croft releases (default: the previous image)")
    .option("--json", "print the result as JSON")
    .addHelpText(...examples("croft rollback web", "croft rollback web --to 1.4"))
    .action((service, options) => releases().rollback(service, options)),

  onService(
    "restart",
    "Restart a service, one instance at a time, and run its health check.",
    "<service>",
    "all",
    exits("the service fails its health check"),
  )
    .option("--json", "print the result as JSON")
    .action((service, options) => maintain().restart(service, options)),

  onService(
    "update",
    "Upgrade the Debian packages, one host at a time. If a package changed, restart the host's services.",
    "[service]",
    "all",
    exits("the upgrade or the health check fails"),
  )
    .option("--reboot", "reboot each host that needs it, and wait until its services are healthy")
    .option("--json", "print the result as JSON")
    .addHelpText(...examples("croft update --reboot"))
    .action((service, options) => maintain().update(service, options)),

  onService(
    "tunnel",
    "Forward a local port to a service's port over SSH, until you press Ctrl-C.",
    "<service>",
    "the first",
    `0 after Ctrl-C, or ${UNREACHABLE} if the host cannot be reached or the connection is lost.`,
  )
    .argument("[port]", "the port on the host (default: the service's port)", integer(1, 65535))
    .option("-l, --local-port <port>", "the port on this machine (default: any free port)", integer(1, 65535))
    .option("--json", "print the address as one line of JSON")
    .addHelpText(...examples("croft tunnel db --local-port 5432"))
    .action((service, port, options) =>
      (require("./tunnel") as typeof import("./tunnel")).tunnel(service, port, options),
    ),

  command(
    "ssh-config",
    "Write the stack's SSH key, the host keys and an OpenSSH config to a folder, for use with ssh -F. Prints the config.",
    "0.",
  )
    .option("--dir <folder>", "the folder to write to (default: ~/.ssh/croft/PROJECT-STACK)")
    .option("--json", "print the paths and the hosts as JSON")
    .action((options: Selection) => openssh().sshConfig(options)),
];
