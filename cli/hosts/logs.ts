import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { commandLine, connect, ConnectError, redact } from "../../components/hosts/commands";
import type { StackHost } from "../../components/services/state";
import { FAILED, raiseExit, UNREACHABLE } from "../exits";
import { printable } from "../table";
import { CONNECT, selectHosts, type Selection } from "./select";

interface Options extends Selection {
  lines: number;
  since?: string;
  follow?: boolean;
}

export interface Entry {
  time: string;
  server: string;
  source: string;
  message: string;
}

/** One line of journalctl's JSON, in which a message that is not plain text is a list of bytes. */
export function entryOf(line: string, { server, release }: Pick<StackHost, "server" | "release">): Entry {
  const fields = JSON.parse(line) as Record<string, string | number[] | null | undefined>;
  const message = Buffer.from(fields.MESSAGE ?? "").toString();
  return {
    time: new Date(Number(fields.__REALTIME_TIMESTAMP) / 1000).toISOString(),
    server,
    source: String(fields.SYSLOG_IDENTIFIER ?? "-"),
    message: redact(message, release?.secrets ?? []),
  };
}

function journalCommand({ release }: StackHost, { lines, since, follow }: Options): string {
  return commandLine([
    "journalctl",
    ...["--quiet", "--all", "--output=json", "--output-fields=MESSAGE,SYSLOG_IDENTIFIER", `--lines=${lines}`],
    ...["croft-*", ...(release?.units ?? [])].map((unit) => `--unit=${unit}`),
    ...(since === undefined ? [] : [`--since=${since}`]),
    ...(follow ? ["--follow"] : []),
  ]);
}

/** Passes on a host's entries, and returns the exit status with the reason for it. */
async function read(host: StackHost, options: Options, take: (entry: Entry) => void): Promise<[number, string]> {
  const client = await connect(host, CONNECT);
  return new Promise<[number, string]>((resolve) => {
    const lost = (): void => resolve([UNREACHABLE, "the connection was lost"]);
    client.exec(journalCommand(host, options), (error, channel) => {
      if (error) return lost();
      const errors = text(channel.stderr);
      createInterface({ input: channel }).on("line", (line) => line.endsWith("}") && take(entryOf(line, host)));
      channel.on("close", async (status: unknown) => {
        if (typeof status !== "number") return lost();
        resolve(status === 0 ? [0, ""] : [FAILED, (await errors).trim()]);
      });
    });
  }).finally(() => client.end());
}

export async function logs(name: string, options: Options): Promise<void> {
  const hosts = selectHosts(name, options);
  const print = (entry: Entry): void => {
    const { time, server, source, message } = entry;
    const origin = hosts.length > 1 ? `${server} ${source}` : source;
    console.log(options.json ? JSON.stringify(entry) : printable(`${time} ${origin}: ${message}`));
  };
  // Whatever reads the output, such as `head`, may have had enough.
  process.stdout.on("error", () => process.exit());

  const entries: Entry[] = [];
  const take = options.follow ? print : (entry: Entry) => entries.push(entry);
  await Promise.all(
    hosts.map(async (host) => {
      const [status, reason] = await read(host, options, take).catch((error: unknown): [number, string] => {
        if (!(error instanceof ConnectError)) throw error;
        return [UNREACHABLE, error.message];
      });
      if (status !== 0) console.error(printable(`${host.server}: ${reason}`));
      raiseExit(status);
    }),
  );
  for (const entry of entries.sort((a, b) => a.time.localeCompare(b.time))) print(entry);
}
