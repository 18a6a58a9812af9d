// The commands that act on a stack's hosts. Each loads its code, and the SSH client, only when it runs.
import { Command, InvalidArgumentError } from "commander";
import { parseDuration } from "../../components/core/duration";
import { FAILED, group, UNREACHABLE } from "../exits";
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
    .option("-s, --stack <name>", "the stack (default: the selected one)")
    .addHelpText(
      "after",
      `\nExit status: ${exits}\nA mistake in the command, or a stack that cannot be read, gives 1.`,
    );
}

/** What a shared server's name means to each command that takes one. */
const ON_SHARED_SERVER: Record<string, string> = {
  ...Object.fromEntries(
    ["status", "logs", "releases", "now", "list", "verify"].map((it) => [it, " for all its services"]),
  ),
  ssh: "",
  test: "",
  tunnel: "; a shared one needs a port",
  update: "; services that share one are updated by its name",
};

/** A command that takes a service, which is optional where `service` is in square brackets. */
function onService(name: string, description: string, service: string, instances: string, exits: string): Command {
  const shared = ON_SHARED_SERVER[name] ?? ", unless services share it";
  const all = service.startsWith("[") ? " (default: all)" : "";
  return command(name, description, exits)
    .argument(service, `a service's name, or a server's${shared}${all}`)
    .option("-i, --instance <index>", `one instance, from 0 (default: ${instances})`, integer(0, 999));
}

const exits = (failure: string): string => `0, ${FAILED} if ${failure}, or ${UNREACHABLE} if a host cannot be reached.`;

const openssh = () => require("./openssh") as typeof import("./openssh");
const maintain = () => require("./maintain") as typeof import("./maintain");
const releases = () => require("./releases") as typeof import("./releases");
const backup = () => require("./backup") as typeof import("./backup");

const FROM = ["--from <repository>", "use only this repository: local or s3"] as const;

const backupCommand = group(new Command("backup"))
  .description("Take, list, restore and verify the backups of services.")
  .addCommand(
    onService("now", "Back up to every repository.", "[service]", "all", exits("a backup fails"))
      .option("--full", "for PostgreSQL, take a full backup even if none is due")
      .option("--json", "print JSON")
      .action((service, options) => backup().now(service, options)),
  )
  .addCommand(
    onService("list", "List the backups.", "[service]", "all", exits("a repository cannot be read"))
      .option("--json", "print JSON")
      .action((service, options) => backup().list(service, options)),
  )
  .addCommand(
    onService("restore", "Replace a service's data with a backup's.", "<service>", "the only one", exits("it fails"))
      .option(
        "--to <time>",
        'the moment to go back to, such as "2026-01-31 14:05 UTC" or "20m ago" (default: the latest)',
      )
      .option(...FROM)
      .option("--allow-older", "accept older data, where the newest cannot be restored")
      .option("-y, --yes", "do not ask")
      .option("--json", "print JSON")
      .action((service, options) => backup().restore(service, options)),
  )
  .addCommand(
    onService(
      "verify",
      "Restore each repository's newest backup into scratch space, and check the result.",
      "[service]",
      "all",
      exits("one does not pass"),
    )
      .option(...FROM)
      .option("--json", "print JSON")
      .action((service, options) => backup().verify(service, options)),
  );

const jobs = () => require("./jobs") as typeof import("./jobs");

const onJob = (name: string, description: string, verb: "now" | "output", failure: string): Command =>
  command(name, description, exits(failure))
    .argument("<service>", "a docker service's name")
    .argument("<job>", "the name of one of its jobs")
    .option("--json", "print one JSON object a line")
    .action((service, job, options) => jobs().show(verb, service, job, options));

const jobsCommand = group(new Command("jobs"))
  .description("List and run the scheduled jobs of services, and show their output.")
  .addCommand(
    command("list", "List each job's last and next run. This is the default.", exits("one has failed or is overdue"))
      .argument("[service]", "a service's name, or a server's for all its services (default: all)")
      .option("--json", "print JSON")
      .action((service, options) => jobs().list(service, options)),
    { isDefault: true },
  )
  .addCommand(
    onJob(
      "run",
      "Run a job now, and show its output. It runs on if this is ended.",
      "now",
      "it fails or is running already",
    ),
  )
  .addCommand(onJob("logs", "Show the output of a job's present or last run.", "output", "it has not run"));

const alertsCommand = group(new Command("alerts"))
  .description("Try the alerts that servers send.")
  .addCommand(
    onService(
      "test",
      "Have each server send a test message to each webhook.",
      "[service]",
      "all",
      exits("one is not taken"),
    )
      .option("--json", "print JSON")
      .action((service, options) => (require("./alerts") as typeof import("./alerts")).test(service, options)),
  );

export const hostCommands: Command[] = [
  backupCommand,
  jobsCommand,
  alertsCommand,

  onService(
    "status",
    "Show whether each host's service is healthy, what it uses of a shared server, how its backups and jobs are doing, and whether the recovery kit is current.",
    "[service]",
    "all",
    exits(
      "a service is not healthy, a disk is nearly full, a certificate is near its end, alerts are not delivered, or a backup, a drill or a job is overdue or has failed",
    ),
  )
    .option("--kit <file>", "the recovery kit (default: CROFT_KIT, or else croft-kit.STACK.json)")
    .option("--json", "print JSON")
    .action((service, options) => (require("./status") as typeof import("./status")).status(service, options)),

  onService(
    "logs",
    "Show a service's logs, less the secrets that Croft delivered.",
    "<service>",
    "all",
    exits("the journal cannot be read"),
  )
    .option("-n, --lines <count>", "how many of each host's last lines", integer(0, 1_000_000), 100)
    .option("--since <time>", 'from this time on, such as 15m, today or "2026-01-31 14:00 UTC"', moment)
    .option("--access", "show the requests to its sites instead")
    .option("-f, --follow", "keep printing new lines")
    .option("--json", "print one JSON object a line")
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
    "that of the command, or 255 if the host cannot be reached.",
  )
    .argument("[command...]", "after --; the host's shell reads it, as with ssh")
    .option("-t, --tty", "give the command a terminal")
    .action((service, words, options) => openssh().ssh(service, words, options)),

  onService(
    "run",
    "Run a command in a container of its own, with a service's image, variables and data.",
    "<service>",
    "the first",
    "that of the command, or 255 if it cannot be started or the connection is lost.",
  )
    .argument("<command...>", "after --; it replaces the image's CMD, and no shell reads it")
    .option("-t, --tty", "give the command a terminal (default: if this is one)")
    .option("-T, --no-tty", "give it none")
    .showHelpAfterError("Put -- before the command, as in: croft run web -- ls -l")
    .action((service, words, options) => (require("./run") as typeof import("./run")).run(service, words, options)),

  onService("releases", "List the releases that each host keeps.", "[service]", "all", exits("a host has none"))
    .option("--json", "print JSON")
    .action((service, options) => releases().releases(service, options)),

  command(
    "rollback",
    "Put a service, and those that share its image, back on an earlier image. It needs no registry, and holds until a new image is deployed.",
    exits("that image does not become healthy"),
  )
    .argument("<service>", "a docker service's name")
    .option("--to <release>", "a number or a tag from croft releases (default: the last other image)")
    .option("--json", "print JSON")
    .action((service, options) => releases().rollback(service, options)),

  onService(
    "restart",
    "Restart a service, one instance after another, and check its health.",
    "<service>",
    "all",
    exits("it does not become healthy"),
  )
    .option("--json", "print JSON")
    .action((service, options) => maintain().restart(service, options)),

  onService(
    "update",
    "Upgrade the system packages of one host after another, and restart its services if any changed.",
    "[service]",
    "all",
    exits("the upgrade or the health check fails"),
  )
    .option("--reboot", "reboot each host that needs it, and wait until its services are healthy")
    .option("--json", "print JSON")
    .action((service, options) => maintain().update(service, options)),

  onService(
    "tunnel",
    "Forward a port on this machine's loopback to one on a host's, until Ctrl-C.",
    "<service>",
    "the first",
    `0 after Ctrl-C, or ${UNREACHABLE} if the host cannot be reached or is lost.`,
  )
    .argument("[port]", "the port on the host (default: the service's own)", integer(1, 65535))
    .option("-l, --local-port <port>", "the port on this machine (default: a free one)", integer(1, 65535))
    .option("--json", "print the address as one line of JSON")
    .action((service, port, options) =>
      (require("./tunnel") as typeof import("./tunnel")).tunnel(service, port, options),
    ),

  command("ssh-config", "Write the stack's key, its host keys and an OpenSSH config, and print the config.", "0.")
    .option("--dir <folder>", "where to write (default: ~/.ssh/croft/PROJECT-STACK)")
    .option("--json", "print the paths and the hosts as JSON")
    .action((options: Selection) => openssh().sshConfig(options)),
];
