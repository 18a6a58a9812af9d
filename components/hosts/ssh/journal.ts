// The part of a host's logs that a failed release shows. Nobody has asked for it, and it ends up in CI's logs, so it is short
// and leaves out what visitors have sent.
import { groupBy } from "../../core/values";

const MOST_LINES = 14;
const LONGEST_LINE = 300;
const LOG = /^fact\tlog\t([^\t]*)\t(.*)$/;

/** A request as access logs write it, in text or JSON. */
const REQUEST =
  /\b(GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)\b.*(\s|["'=])(https?:\/)?\/|["\s](uri|url|headers)"?[:=]\s*["{/]|\burl:\//;
/** PostgreSQL's lines about a client's session quote its statements and rows. */
const SESSION = /^\[\d+\] \S*@\S* /;
const HEADER = /^\W*((set-)?cookie|(proxy-)?authorization|user-agent|referer|x-[\w-]+|parameters)\W{0,2}:/i;

export function withoutVisitors(lines: readonly string[]): string[] {
  let inSession = false;
  return lines.flatMap((line) => {
    inSession = SESSION.test(line) || (inSession && line.startsWith("\t"));
    if (inSession || REQUEST.test(line) || HEADER.test(line)) return [];
    return [
      line
        .replace(/\?[^\s"'?=]*=[^\s"']*/g, "?[query]")
        .replace(/\b(cookie|authorization)(\W{0,2}[:=]).*/i, "$1$2 [header]"),
    ];
  });
}

interface Entry {
  unit: string;
  run: unknown;
  message: string;
}

/** A unit that crashes says the same in each run, and the last may only have begun. */
function lastRun(entries: readonly Entry[]): string[] {
  const [last = [], before = []] = [...groupBy(entries, ({ run }) => run).values()].reverse();
  return (before.length > last.length ? before : last).map(({ message }) => message);
}

/** A job's output, with the journal entries that it reported turned into text. `redact` strikes secrets. */
export function withLogs(output: string, redact: (text: string) => string): string {
  const lines = output.split("\n");
  const entries = lines.flatMap((line): Entry[] => {
    const [, unit, json = ""] = LOG.exec(line) ?? [];
    if (unit === undefined) return [];
    const fields = JSON.parse(json) as { MESSAGE?: string | number[] | null; _SYSTEMD_INVOCATION_ID?: string };
    return [
      { unit, run: fields._SYSTEMD_INVOCATION_ID, message: redact(Buffer.from(fields.MESSAGE ?? "").toString()) },
    ];
  });
  const units = [...groupBy(entries, ({ unit }) => unit)].slice(0, 3);
  const shown = units.flatMap(([unit, own]) => {
    const kept = withoutVisitors(lastRun(own)).filter((line, index, all) => line.trim() && line !== all[index - 1]);
    const last = kept.slice(-Math.floor(MOST_LINES / units.length)).map((line) => `  | ${line.slice(0, LONGEST_LINE)}`);
    return last.length > 0
      ? [`The last lines of ${unit}, without requests (\`croft logs\` shows everything):`, ...last]
      : [];
  });
  const first = lines.findIndex((line) => LOG.test(line));
  return lines.flatMap((line, index) => (index === first ? shown : LOG.test(line) ? [] : [line])).join("\n");
}
