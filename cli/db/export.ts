// `croft db export`. A file gets its name only once pg_dump has succeeded.
import fs from "node:fs";
import { Writable } from "node:stream";
import { CroftError, messageOf, orFail } from "../../components/core/errors";
import { labelOf } from "../../components/hosts/commands";
import { FAILED, SIGNALS } from "../exits";
import { originOf, type Selection } from "../hosts/select";
import { formatBytes, printable, printJson } from "../table";
import { traitsOf } from "./inspect";
import { Progress } from "./progress";
import { Failure, selectTarget, type Session, withSession } from "./target";

const ARGUMENTS = { plain: [], gzip: ["--compress=6"], custom: ["--format=custom"] };
type Format = keyof typeof ARGUMENTS;

interface Options extends Selection {
  format?: Format;
  force?: boolean;
  create?: boolean;
}

const formatOf = (file: string): Format => (/\.gz$/.test(file) ? "gzip" : /\.dump$/.test(file) ? "custom" : "plain");

/** Returns the dump's size, once `out` has taken all of it. */
async function dump(session: Session, flags: string[], out: Writable): Promise<number> {
  const progress = new Progress("Wrote");
  const stdout = new Writable({
    write(chunk: Buffer, _encoding, done) {
      progress.add(chunk.length);
      out.write(chunk, done);
    },
  });
  const broken = new Promise<never>((_, reject) => {
    for (const stream of [stdout, out]) {
      stream.on("error", (error) => reject(new Failure(FAILED, `The dump cannot be written: ${messageOf(error)}`)));
    }
  });
  try {
    const { status, text } = await Promise.race([session.run(["dump", ...flags], { stdout }), broken]);
    if (status !== 0) throw new Failure(status, `${text}\nThe export is not complete.`);
    await Promise.race([new Promise((resolve) => stdout.end(resolve)), broken]);
    if (stdout.errored) await broken;
    return progress.bytes;
  } finally {
    progress.end();
  }
}

async function dumpToFile(session: Session, flags: string[], file: string): Promise<number> {
  const draft = `${file}.${process.pid}.partial`;
  const remove = (): void => fs.rmSync(draft, { force: true });
  const fd = orFail(`Cannot write ${file}`, () => fs.openSync(draft, "wx", 0o600));
  for (const signal of SIGNALS) process.once(signal, () => (remove(), process.kill(process.pid, signal)));
  try {
    const bytes = await dump(session, flags, fs.createWriteStream(draft, { fd, autoClose: false }));
    fs.fsyncSync(fd);
    fs.renameSync(draft, file);
    return bytes;
  } finally {
    remove();
  }
}

function checkOutput(file: string, format: Format, { force, json }: Options): void {
  if (file === "-") {
    if (json)
      throw new CroftError("--json cannot be used with -, because the dump goes to standard output. Name a file.");
    if (format !== "plain" && process.stdout.isTTY)
      throw new CroftError("A binary dump cannot be written to a terminal. Name a file.");
    return;
  }
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  if (stats && !stats.isFile())
    throw new CroftError(`${file} is not a file.\n    fix: name a file, or - for standard output`);
  if (stats && !force) throw new CroftError(`${file} exists.\n    fix: name another file, or pass --force`);
}

/** What a dump of the database's contents alone leaves behind. */
async function losses(session: Session): Promise<string[]> {
  const { order, settings } = await traitsOf(session);
  const lost = [
    ...(order === undefined ? [] : [`sort order (${order})`]),
    ...(settings.length === 0 ? [] : [`settings (${settings.join(", ")})`]),
  ];
  if (lost.length === 0) return [];
  return [`This dump lacks the database's ${lost.join(" and ")}.\n    fix: pass --create, or --format custom`];
}

export async function exportDump(name: string, file: string, options: Options): Promise<void> {
  const format = options.format ?? formatOf(file);
  checkOutput(file, format, options);
  const target = selectTarget(name, options.stack);
  const { host, database } = target;
  await withSession(target, async (session) => {
    const flags = [...ARGUMENTS[format], ...(options.create ? ["--create"] : [])];
    const warnings = options.create || format === "custom" ? [] : await losses(session);
    for (const warning of warnings) console.error(printable(warning));
    if (file === "-") return void (await dump(session, flags, process.stdout));
    const bytes = await dumpToFile(session, flags, file);
    if (options.json) printJson({ ...originOf(host), database, file, format, bytes, warnings });
    else console.log(`Exported "${database}" on ${labelOf(host)} to ${file} (${formatBytes(bytes)}).`);
  });
}
