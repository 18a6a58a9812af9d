import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { commandLine, connect, ConnectError, labelOf, redact } from "../../components/hosts/commands";
import { isUnitOf, unitPatterns } from "../../components/services/commands";
import type { StackHost } from "../../components/services/state";
import { FAILED, raiseExit, UNREACHABLE } from "../exits";
import { printable } from "../table";
import { choose, CONNECT, isServer, originOf, readHosts, type Selection, tenantsOf } from "./select";

interface Options extends Selection {
  lines: number;
  since?: string;
  follow?: boolean;
}

/** What to read of one server's journal. */
export interface Journal {
  /** A service, or a shared server for all that runs there. */
  host: StackHost;
  /** The services of that shared server. */
  tenants: StackHost[];
  secrets: string[];
}

export interface Entry {
  time: string;
  host: StackHost;
  source: string;
  message: string;
}

/** One for each server. */
export function journalsOf(all: readonly StackHost[], chosen: readonly StackHost[]): Journal[] {
  const hosts = chosen.filter(
    (host) => isServer(host) || !chosen.some((it) => isServer(it) && it.server === host.server),
  );
  return hosts.map((host) => ({
    host,
    tenants: isServer(host) ? tenantsOf(all, host) : [],
    secrets: [...new Set(all.flatMap(({ server, release }) => (server === host.server && release?.secrets) || []))],
  }));
}

/** One line of journalctl's JSON, in which a message that is not plain text is a list of bytes. */
export function entryOf(line: string, { host, tenants, secrets }: Journal): Entry {
  const fields = JSON.parse(line) as Record<string, string | number[] | null | undefined>;
  const message = Buffer.from(fields.MESSAGE ?? "").toString();
  // What systemd says about a unit comes from its own.
  const unit = String(fields._SYSTEMD_UNIT === "init.scope" ? fields.UNIT : (fields._SYSTEMD_UNIT ?? fields.UNIT));
  return {
    time: new Date(Number(fields.__REALTIME_TIMESTAMP) / 1000).toISOString(),
    host: tenants.find((it) => isUnitOf(it, unit) || it.release?.units.includes(unit)) ?? host,
    source: String(fields.SYSLOG_IDENTIFIER ?? "-"),
    message: redact(message, secrets),
  };
}

function journalCommand({ host, tenants }: Journal, { lines, since, follow }: Options): string {
  const units = [host, ...tenants].flatMap((it) => [...unitPatterns(it), ...(it.release?.units ?? [])]);
  return commandLine([
    "journalctl",
    ...["--quiet", "--all", "--output=json", `--lines=${lines}`],
    "--output-fields=MESSAGE,SYSLOG_IDENTIFIER,_SYSTEMD_UNIT,UNIT",
    ...units.map((unit) => `--unit=${unit}`),
    ...(since === undefined ? [] : [`--since=${since}`]),
    ...(follow ? ["--follow"] : []),
  ]);
}

/** Passes on a host's entries, and returns the exit status with the reason for it. */
async function read(journal: Journal, options: Options, take: (entry: Entry) => void): Promise<[number, string]> {
  const client = await connect(journal.host, CONNECT);
  return new Promise<[number, string]>((resolve) => {
    const lost = (): void => resolve([UNREACHABLE, "the connection was lost"]);
    client.exec(journalCommand(journal, options), (error, channel) => {
      if (error) return lost();
      const errors = text(channel.stderr);
      createInterface({ input: channel }).on("line", (line) => line.endsWith("}") && take(entryOf(line, journal)));
      channel.on("close", async (status: unknown) => {
        if (typeof status !== "number") return lost();
        resolve(status === 0 ? [0, ""] : [FAILED, (await errors).trim()]);
      });
    });
  }).finally(() => client.end());
}

export async function logs(name: string, options: Options): Promise<void> {
  const all = readHosts(options);
  const hosts = choose(all, name, options.instance);
  const print = ({ time, host, source, message }: Entry): void => {
    if (options.json) return console.log(JSON.stringify({ time, ...originOf(host), source, message }));
    const origin = hosts.length > 1 ? `${labelOf(host)} ${source}` : source;
    console.log(printable(`${time} ${origin}: ${message}`));
  };
  // Whatever reads the output, such as `head`, may have had enough.
  process.stdout.on("error", () => process.exit());

  const entries: Entry[] = [];
  const take = options.follow ? print : (entry: Entry) => entries.push(entry);
  await Promise.all(
    journalsOf(all, hosts).map(async (journal) => {
      const [status, reason] = await read(journal, options, take).catch((error: unknown): [number, string] => {
        if (!(error instanceof ConnectError)) throw error;
        return [UNREACHABLE, error.message];
      });
      if (status !== 0) console.error(printable(`${labelOf(journal.host)}: ${reason}`));
      raiseExit(status);
    }),
  );
  for (const entry of entries.sort((a, b) => a.time.localeCompare(b.time))) print(entry);
}
