// Reads the lines that a command on a host prints, such as the entries of its journal.
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { connect, ConnectError, labelOf } from "../../components/hosts/commands";
import type { StackHost } from "../../components/services/state";
import { FAILED, raiseExit, UNREACHABLE } from "../exits";
import { printable } from "../table";
import { CONNECT } from "../hosts/select";

type Ending = [status: number, reason: string];

async function read(host: StackHost, command: string, take: (line: string) => void): Promise<Ending> {
  const client = await connect(host, CONNECT);
  return new Promise<Ending>((resolve) => {
    const lost = (): void => resolve([UNREACHABLE, "the connection was lost"]);
    client.exec(command, (error, channel) => {
      if (error) return lost();
      const errors = text(channel.stderr);
      createInterface({ input: channel }).on("line", (line) => line.endsWith("}") && take(line));
      channel.on("close", async (status: unknown) => {
        if (typeof status !== "number") return lost();
        resolve(status === 0 ? [0, ""] : [FAILED, (await errors).trim()]);
      });
    });
  }).finally(() => client.end());
}

/** Passes on each line of JSON. Where the command fails, it says why and sets the exit status. */
export async function readLines(host: StackHost, command: string, take: (line: string) => void): Promise<void> {
  // Whatever reads the output, such as `head`, may have had enough.
  if (process.stdout.listenerCount("error") === 0) process.stdout.on("error", () => process.exit());
  const [status, reason] = await read(host, command, take).catch((error: unknown): Ending => {
    if (!(error instanceof ConnectError)) throw error;
    return [UNREACHABLE, error.message];
  });
  if (reason) console.error(printable(`${labelOf(host)}: ${reason}`));
  raiseExit(status);
}

export interface Source<Entry> {
  host: StackHost;
  command: string;
  parse(line: string): Entry;
}

/** Prints the entries of all sources by their time or, with `follow`, as they come. */
export async function printEntries<Entry extends { time: string }>(
  sources: readonly Source<Entry>[],
  print: (entry: Entry) => void,
  { follow }: { follow?: boolean },
): Promise<void> {
  const entries: Entry[] = [];
  const take = follow ? print : (entry: Entry) => entries.push(entry);
  await Promise.all(sources.map(({ host, command, parse }) => readLines(host, command, (line) => take(parse(line)))));
  for (const entry of entries.sort((a, b) => a.time.localeCompare(b.time))) print(entry);
}
