import { commandLine, labelOf, redact } from "../../components/hosts/commands";
import { isUnitOf, unitPatterns } from "../../components/services/commands";
import type { StackHost } from "../../components/services/state";
import { printable } from "../table";
import { printEntries } from "./journal";
import { choose, isServer, originOf, readHosts, type Selection, tenantsOf } from "../hosts/select";

export interface LogOptions extends Selection {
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

function journalCommand({ host, tenants }: Journal, { lines, since, follow }: LogOptions): string {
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

export async function logs(name: string, options: LogOptions): Promise<void> {
  const all = readHosts(options);
  const hosts = choose(all, name, options.instance);
  const print = ({ time, host, source, message }: Entry): void => {
    if (options.json) return console.log(JSON.stringify({ time, ...originOf(host), source, message }));
    const origin = hosts.length > 1 ? `${labelOf(host)} ${source}` : source;
    console.log(printable(`${time} ${origin}: ${message}`));
  };
  const sources = journalsOf(all, hosts).map((journal) => ({
    host: journal.host,
    command: journalCommand(journal, options),
    parse: (line: string) => entryOf(line, journal),
  }));
  await printEntries(sources, print, options);
}
