// `croft db import`: one transaction, which is committed only after the dump's last line.
import { PassThrough, Readable } from "node:stream";
import { CroftError } from "../../components/core/errors";
import { labelOf } from "../../components/hosts/commands";
import { confirm } from "../ask";
import { FAILED, UNREACHABLE } from "../exits";
import { originOf, type Selection } from "../hosts/select";
import { printable, printJson } from "../table";
import { BadDump, filterDump } from "./filter";
import { Progress } from "./progress";
import { type Dump, openDump, sizeOf } from "./source";
import { CLOSING, COUNT, opening } from "./sql";
import { Failure, selectTarget, type Session, type Target, withSession } from "./target";

interface Options extends Selection {
  replace?: boolean;
  yes?: boolean;
}

const FIXES: [RegExp, string][] = [
  [
    /permission denied to create extension|extension "[^"]*" is not available/,
    "list it in the database's extensions, with its Debian package in packages if it needs one, and run pulumi up",
  ],
  [
    /role "[^"]*" does not exist/,
    "a policy names that role: add a user of that name to the database, and run pulumi up",
  ],
  [/password authentication failed/, "run pulumi up --refresh"],
  [/unsupported version .* in file header/, "that pg_dump is newer than the server: make a plain dump"],
];

function explain(text: string): string {
  const [, fix] = FIXES.find(([pattern]) => pattern.test(text)) ?? [];
  return text.replace(/^psql:<stdin>:(\d+):/gm, "Line $1:") + (fix ? `\n    fix: ${fix}` : "");
}

/** A stream that ends where its source fails, so that the command that reads it ends too. */
function guarded(source: AsyncIterable<Buffer | string>, failed: (error: unknown) => void): Readable {
  async function* untilFailure(): AsyncGenerator<Buffer | string> {
    try {
      yield* source;
    } catch (error) {
      failed(error);
    }
  }
  return Readable.from(untilFailure(), { objectMode: false });
}

/** An archive's SQL, from the host's pg_restore. */
async function* unpack(session: Session, { format, bytes }: Dump): AsyncGenerator<Buffer> {
  let unread: unknown;
  const stdout = new PassThrough();
  const stdin = guarded(bytes, (error) => (unread = error));
  const done = session.run(["unpack", format], { stdin, stdout }).finally(() => stdout.end());
  yield* stdout as AsyncIterable<Buffer>;
  const { status, text } = await done;
  if (unread) throw unread;
  if (status !== 0) throw new Failure(status, explain(text));
}

async function agree(session: Session, { host, database, password }: Target, file: string, options: Options) {
  const report = await session.run(["sql"], { stdin: Readable.from([`${password}\n`, COUNT]) });
  if (report.status !== 0) throw new Failure(report.status, explain(report.text));
  const objects = Number(report.facts("objects")[0]?.[0]);
  if (objects === 0) return false;
  const holds = `The database "${database}" on ${labelOf(host)} is not empty (tables and other objects: ${objects}).`;
  if (!options.replace) throw new CroftError(`${holds}\n    fix: to put the dump in their place, pass --replace`);
  if (options.yes) return true;
  if (file === "-") throw new CroftError(`${holds}\n    fix: pass --yes, as the dump takes the input for an answer`);
  await confirm(`${holds} This drops them all, and puts the dump in their place.`, database);
  return true;
}

async function load(session: Session, { database, password }: Target, dump: Dump, replace: boolean) {
  let failure: unknown;
  let closed = false;
  async function* input(): AsyncGenerator<Buffer | string> {
    yield `${password}\n`;
    yield* filterDump(dump.format === "plain" ? dump.bytes : unpack(session, dump));
    closed = true;
    yield CLOSING;
  }
  const stdin = guarded(input(), (error) => (failure = error));
  const { status, text, facts } = await session.run(["sql", "--command", opening(replace)], { stdin });
  const [tables, rows] = facts("imported")[0]?.map(Number) ?? [];
  if (tables !== undefined) return { tables, rows, warnings: explain(text) };

  if (failure && !(failure instanceof BadDump || failure instanceof Failure)) throw failure;
  const outcome =
    closed && status === UNREACHABLE
      ? `The whole dump was sent, so "${database}" holds either all of it or what it held before.`
      : `Nothing was imported, and "${database}" is as it was.`;
  const reason = failure instanceof CroftError ? failure.message : explain(text);
  throw new Failure(status === UNREACHABLE ? status : FAILED, `${reason}\n${outcome}`);
}

export async function importDump(name: string, file: string, options: Options): Promise<void> {
  const progress = new Progress("Read", sizeOf(file));
  const target = selectTarget(name, options.stack);
  await withSession(target, async (session) => {
    const replace = await agree(session, target, file, options);
    try {
      const dump = await openDump(file, progress).catch((error: unknown) => {
        throw error instanceof BadDump ? new Failure(FAILED, error.message) : error;
      });
      const { warnings, ...counts } = await load(session, target, dump, replace).finally(() => progress.end());
      const { host, database } = target;
      if (warnings) console.error(printable(warnings));
      const result = { ...originOf(host), database, format: dump.format, bytes: progress.bytes, ...counts };
      if (options.json) printJson(result);
      else
        console.log(`Imported into "${database}" on ${labelOf(host)}. Tables: ${counts.tables}. Rows: ${counts.rows}.`);
    } finally {
      // Whatever writes the dump may still be at it.
      if (file === "-") process.stdin.destroy();
    }
  });
}
