// Runs a command on a host with its standard streams attached, for what is too large or too slow to be a job.
import type { Readable, Writable } from "node:stream";
import type { Client, ClientChannel, PseudoTtyOptions } from "ssh2";
import { commandLine } from "../../components/hosts/commands";

export interface Streams {
  /** Without it, the command finds its input empty. */
  stdin?: Readable;
  /** Neither is ended. */
  stdout: Writable;
  stderr: Writable;
  pty?: PseudoTtyOptions;
  started?(channel: ClientChannel): void;
}

/** The command's status, or undefined where the connection was lost. No shell reads `words`, but others on the host can. */
export function stream(client: Client, words: readonly string[], streams: Streams): Promise<number | undefined> {
  const { stdin, stdout, stderr, pty, started } = streams;
  return new Promise((resolve) => {
    client.exec(commandLine(words), { pty }, (error, channel) => {
      if (error) return resolve(undefined);
      channel.on("close", (status: unknown) => {
        stdin?.unpipe(channel);
        resolve(typeof status === "number" ? status : undefined);
      });
      channel.pipe(stdout, { end: false });
      channel.stderr.pipe(stderr, { end: false });
      if (stdin) stdin.pipe(channel);
      else channel.end();
      started?.(channel);
    });
  });
}
