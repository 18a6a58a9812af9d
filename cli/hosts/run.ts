// `croft run`: a command in a container of its own, with the service's image, variables and data.
import { constants } from "node:os";
import type { Client, ClientChannel } from "ssh2";
import { CroftError } from "../../components/core/errors";
import { connect, ConnectError, labelOf } from "../../components/hosts/commands";
import { oneOff } from "../../components/services/commands";
import { SIGNALS } from "../exits";
import { printable } from "../table";
import { runOn } from "./job";
import { CONNECT, type Selection, selectService } from "./select";
import { stream } from "./stream";

/** As with ssh, since the command may exit with any lower status. */
const NOT_RUN = 255;

async function attach(client: Client, name: string, start: string[], tty: boolean): Promise<number | undefined> {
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
  const status = await stream(client, start, { stdin, stdout, stderr, pty, started });
  stdin.destroy();
  return interrupted ?? status;
}

export async function run(service: string, words: string[], options: Selection & { tty?: boolean }): Promise<void> {
  const [host] = selectService(service, options);
  if (host.release?.image === undefined) {
    throw new CroftError(
      `"${service}" has no container, because it is not a docker service or has not been deployed yet.\n    fix: use croft ssh, or croft tunnel`,
    );
  }
  const giveUp = (reason: string): void => {
    console.error(printable(`${labelOf(host)}: ${reason}`));
    process.exitCode = NOT_RUN;
  };
  const tty = options.tty ?? (process.stdin.isTTY && process.stdout.isTTY) === true;
  const { name, create, start } = oneOff(host, words, tty);
  const created = await runOn(host, create);
  if (created.status !== 0) return giveUp(created.text);

  try {
    const client = await connect(host, CONNECT);
    const status = await attach(client, name, start, tty).finally(() => client.end());
    if (status === undefined) return giveUp(`The connection was lost. The command may still be running, as ${name}.`);
    process.exitCode = status;
  } catch (error) {
    if (!(error instanceof ConnectError)) throw error;
    giveUp(error.message);
  }
}
