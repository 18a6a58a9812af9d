// `croft db import`: one transaction, which is committed only after the dump's last line.
import { CroftError } from "../../components/core/errors";
import { labelOf } from "../../components/hosts/commands";
import { confirm } from "../ask";
import { FAILED, UNREACHABLE } from "../exits";
import { originOf, type Selection } from "../hosts/select";
import { printable, printJson } from "../table";
import { guarded, sqlOf } from "./archive";
import { BadDump, explain, withLines } from "./explain";
import { Filter, filterDump } from "./filter";
import { type Holdings, holdingsOf, type Traits, traitsOf } from "./inspect";
import { compareOrders } from "./order";
import { Progress } from "./progress";
import { openDump, sizeOf } from "./source";
import { CLOSING, type Imported, opening } from "./sql";
import { Failure, selectTarget, type Session, type Target, withSession } from "./target";

interface Options extends Selection {
  replace?: boolean;
  yes?: boolean;
}

const unchanged = (database: string): string => `Nothing was imported, and "${database}" is unchanged.`;

/** Reads until the filter knows what kind of dump it is, and returns all of the SQL. */
async function readAhead(sql: AsyncGenerator<Buffer>, filter: Filter): Promise<AsyncIterable<Buffer>> {
  const head: Buffer[] = [];
  for (let next; filter.holds === undefined && !(next = await sql.next()).done;) head.push(next.value);
  return (async function* () {
    yield* head;
    yield* sql;
  })();
}

/** How the dump goes in. It asks before it drops anything. */
async function agree({ host, database }: Target, holdings: Holdings, filter: Filter, file: string, options: Options) {
  const { objects, hasOwnRows } = holdings;
  if (filter.holds === "rows") {
    if (!options.replace) return "fill";
    throw new CroftError(
      "The dump has only rows, and --replace would drop the tables that they belong in.\n" +
        "    fix: leave --replace out, to fill tables that are empty; or make the dump without --data-only",
    );
  }
  if (objects === 0 && !options.replace) return "empty";
  const what = objects > 0 ? `tables and other objects: ${objects}` : "an extension's table contains your data";
  const holds = `The database "${database}" on ${labelOf(host)} is not empty (${what}).`;
  if (!options.replace)
    throw new CroftError(`${holds}\n    fix: to replace its contents with the dump, pass --replace`);
  if (options.yes) return "replace";
  if (objects === 0 && !hasOwnRows) return "empty";
  if (file === "-")
    throw new CroftError(
      `${holds}\n    fix: pass --yes; Croft cannot ask for confirmation while it reads the dump from standard input`,
    );
  await confirm(
    `${holds} This drops everything in it, including objects that are not in the dump, and then imports the dump.`,
    database,
  );
  return "replace";
}

async function load(session: Session, { database, password }: Target, first: string, sql: AsyncIterable<Buffer>) {
  let failure: unknown;
  let closed = false;
  async function* input(): AsyncGenerator<Buffer | string> {
    yield `${password}\n`;
    yield* sql;
    closed = true;
    yield CLOSING;
  }
  const stdin = guarded(input(), (error) => (failure = error));
  const { status, text, facts } = await session.run(["sql", "--command", first], { stdin });
  const [report] = facts("report")[0] ?? [];
  if (report !== undefined) return { ...(JSON.parse(report) as Imported), said: withLines(text) };

  if (failure && !(failure instanceof BadDump || failure instanceof Failure)) throw failure;
  const outcome =
    closed && status === UNREACHABLE
      ? `The whole dump was sent, so "${database}" holds either all of it or what it held before.`
      : unchanged(database);
  const reason = failure instanceof CroftError ? failure.message : explain(text);
  throw new Failure(status === UNREACHABLE ? status : FAILED, `${reason}\n${outcome}`);
}

/** The settings that were carried over, and all else by which a query may answer differently than the user expects. */
function outcomeOf(database: string, before: Traits, filter: Filter, after: Imported & { said: string }) {
  const { settings, warnings } = filter.settings.outcome(database, after.failed);
  const reset = before.settings.filter((name) => !after.settings.includes(name));
  const more = after.gone > after.goneNames.length ? `, and ${after.gone - after.goneNames.length} more` : "";
  const all = [
    after.said,
    ...filter.warnings,
    ...warnings,
    reset.length > 0 && `Settings that the dump lacks were reset: ${reset.join(", ")}.`,
    after.gone > 0 && `Tables that the dump lacks were dropped: ${after.goneNames.join(", ")}${more}.`,
    filter.creation && compareOrders(filter.creation, database, before.order),
  ];
  return { settings, warnings: all.filter((warning) => typeof warning === "string").filter(Boolean) };
}

async function run(
  session: Session,
  target: Target,
  file: string,
  options: Options,
  progress: Progress,
  signal: AbortSignal,
) {
  const { host, database } = target;
  const [holdings, traits] = await Promise.all([holdingsOf(session, target), traitsOf(session)]);
  const refuse = (error: unknown): never => {
    if (!(error instanceof BadDump || error instanceof Failure)) throw error;
    throw new Failure(error instanceof Failure ? error.status : FAILED, `${error.message}\n${unchanged(database)}`);
  };
  const filter = new Filter(holdings);
  const dump = await openDump(file, progress, signal).catch(refuse);
  const sql = await readAhead(filterDump(sqlOf(session, dump), filter), filter).catch(refuse);
  const mode = await progress.without(() => agree(target, holdings, filter, file, options));
  const imported = await load(session, target, opening(mode, target.extensions, traits.defaults), sql);
  progress.end();

  const { tables, rows } = imported;
  const { settings, warnings } = outcomeOf(database, traits, filter, imported);
  for (const warning of warnings) console.error(printable(warning));
  if (options.json) {
    const { format } = dump;
    return printJson({ ...originOf(host), database, format, bytes: progress.bytes, tables, rows, settings, warnings });
  }
  console.log(`Imported into "${database}" on ${labelOf(host)}. Tables: ${tables}. Rows: ${rows}.`);
  if (settings.length > 0) console.log(printable(`Settings, for new sessions: ${settings.join("; ")}.`));
  if (filter.creation === undefined && mode !== "fill") {
    console.log(
      "This dump does not include the database's settings, such as search_path, or its sort order, so they may differ here. pg_dump --create includes them.",
    );
  }
  if (filter.hasRowSecurity) {
    console.log(
      "The database's owner now owns every table, so row security applies to the owner and admins only on tables with FORCE ROW LEVEL SECURITY.",
    );
  }
}

export async function importDump(name: string, file: string, options: Options): Promise<void> {
  const progress = new Progress("Read", sizeOf(file));
  const target = selectTarget(name, options.stack);
  const reading = new AbortController();
  await withSession(target, (session) =>
    run(session, target, file, options, progress, reading.signal).finally(() => {
      progress.end();
      reading.abort();
      // Whatever writes the dump may still be at it.
      if (file === "-") process.stdin.destroy();
    }),
  );
}
