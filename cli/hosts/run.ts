// `croft run`: a command in a container of its own, with the service's image, variables and data.
import { randomBytes } from "node:crypto";
import { constants } from "node:os";
import { dirname } from "node:path";
import type { Client, ClientChannel } from "ssh2";
import { MINUTE } from "../../components/core/duration";
import { CroftError } from "../../components/core/errors";
import { mountUnitName, script } from "../../components/hosts/formats";
import { connect, ConnectError } from "../../components/hosts/ssh/jobs";
import { UNIT } from "../../components/services/docker/workload";
import { SIGNALS } from "../exits";
import { printable } from "../table";
import { runOn } from "./job";
import { CONNECT, type Selection, selectHosts } from "./select";
import { stream } from "./stream";

/** As with ssh, since the command may exit with any lower status. */
const NOT_RUN = 255;

/** As a unit, the container ends before the data volume is unmounted, and is removed however it ends. */
function startCommand(name: string): string[] {
  const properties = [
    ...["PartOf", "After"].map((key) => `${key}=${mountUnitName("data")}`),
    "TimeoutStopSec=10",
    `ExecStopPost=-/bin/sh -c "docker rm --force --volumes ${name} >/dev/null"`,
  ];
  return [
    ...["systemd-run", "--quiet", "--wait", "--collect", "--pipe", "--pty", `--unit=${name}`],
    ...properties.map((property) => `--property=${property}`),
    ...["docker", "start", "--attach", "--interactive", name],
  ];
}

async function attach(client: Client, name: string, tty: boolean): Promise<number | undefined> {
  const { stdin, stdout, stderr } = process;
  let interrupted: number | undefined;
  const stop = (status: number): void => {
    interrupted = status;
    void stream(client, ["systemctl", "stop", name], { stdout: stderr, stderr });
  };
  for (const signal of SIGNALS) process.once(signal, () => stop(128 + constants.signals[signal]));
  // Whatever reads the output, such as `head`, may have had enough.
  stdout.on("error", () => undefined).once("error", () => stop(128 + constants.signals.SIGPIPE));
  const started = (channel: ClientChannel): void => {
    stdout.once("error", () => channel.resume());
    if (!tty || !stdin.isTTY) return;
    stdin.setRawMode(true);
    stdout.on("resize", () => channel.setWindow(stdout.rows, stdout.columns, 0, 0));
  };
  const pty = tty ? { term: process.env.TERM, rows: stdout.rows, cols: stdout.columns } : undefined;
  const status = await stream(client, startCommand(name), { stdin, stdout, stderr, pty, started });
  stdin.destroy();
  return interrupted ?? status;
}

export async function run(service: string, words: string[], options: Selection & { tty?: boolean }): Promise<void> {
  const [host] = selectHosts(service, options);
  if (!host.release?.units.includes(UNIT)) {
    throw new CroftError(
      `"${service}" has no container, as it is no docker service or has no release yet.\n    fix: use croft ssh, or croft tunnel`,
    );
  }
  const giveUp = (reason: string): void => {
    console.error(printable(`${host.server}: ${reason}`));
    process.exitCode = NOT_RUN;
  };
  const name = `croft-run-${randomBytes(6).toString("hex")}`;
  const tty = options.tty ?? (process.stdin.isTTY && process.stdout.isTTY) === true;
  const folder = dirname(require.resolve("../../components/services/docker/workload"));
  const scripts = ["containers.sh", "volumes.sh"].map((name) => [name, script(folder, name)] as const);
  const files = { ...Object.fromEntries(scripts), "command.json": JSON.stringify(words) };
  const job = { script: "one-off.sh", folder, files, timeout: 2 * MINUTE, readOnly: true };
  const created = await runOn(host, job, { values: { NAME: name, TTY: String(tty) } });
  if (created.status !== 0) return giveUp(created.text);

  try {
    const client = await connect(host, CONNECT);
    const status = await attach(client, name, tty).finally(() => client.end());
    if (status === undefined) return giveUp(`The connection was lost. The command may still be running, as ${name}.`);
    process.exitCode = status;
  } catch (error) {
    if (!(error instanceof ConnectError)) throw error;
    giveUp(error.message);
  }
}
