// Opens a dump, and tells its format from its first bytes.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { pipeline, Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { createGunzip } from "node:zlib";
import { CroftError, messageOf } from "../../components/core/errors";
import { BadDump, DAMAGED } from "./explain";
import type { Progress } from "./progress";

export interface Dump {
  /** All but `plain` need pg_restore. */
  format: "plain" | "custom" | "tar" | "directory";
  /** A directory's are those of a tar file. */
  bytes: AsyncIterable<Buffer>;
}

/** Enough for a tar file's mark. */
const HEAD = 262;

const packed = (packer: string, command = `${packer} -dc FILE`): string =>
  `The dump is packed with ${packer}.\n    fix: pipe in the output of: ${command}`;

/** How a file that is no dump starts, at which byte, and what to say of it. */
const OTHERS: [marks: string[], at: number, message: string][] = [
  [["\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"], 0, packed("zstd")],
  [["\xfd7zXZ"], 0, packed("xz")],
  [["BZh"], 0, packed("bzip2")],
  [["\x04\x22\x4d\x18"], 0, packed("lz4")],
  [["\x1f\x8b"], 0, packed("gzip twice", "gzip -dc FILE")],
  [["PK\x03\x04"], 0, packed("zip", "unzip -p FILE")],
  [["7z\xbc\xaf"], 0, packed("7-Zip", "7z e -so FILE")],
  [
    ["\xff\xfe", "\xfe\xff"],
    0,
    "The dump is in UTF-16, as PowerShell's > writes it, which also garbles what is not ASCII.\n" +
      "    fix: create the dump again with pg_dump --file FILE; or, if its text is intact, pipe in: iconv -f UTF-16 -t UTF-8 FILE",
  ],
  [
    ["age-encryption.org/", "-----BEGIN AGE", "-----BEGIN PGP"],
    0,
    "The dump is encrypted.\n    fix: decrypt it, and pipe in the result",
  ],
  [
    ["ustar"],
    257,
    "This tar file is not in pg_dump's tar format.\n    fix: unpack it, and name the dump's file or folder",
  ],
];

/** The first bytes, and all bytes. */
async function peek(source: AsyncIterable<Buffer>): Promise<[string, AsyncIterable<Buffer>]> {
  const iterator = source[Symbol.asyncIterator]();
  const next = async (): Promise<Buffer | undefined> => {
    try {
      return (await iterator.next()).value as Buffer | undefined;
    } catch (error) {
      if (error instanceof BadDump) throw error;
      const fix = (error as NodeJS.ErrnoException).code?.startsWith("Z_") ? `\n    fix: ${DAMAGED}` : "";
      throw new BadDump(`The dump cannot be read: ${messageOf(error)}.${fix}`);
    }
  };
  let head = Buffer.alloc(0);
  for (let chunk; head.length < HEAD && (chunk = await next());) head = Buffer.concat([head, chunk]);
  async function* all(): AsyncGenerator<Buffer> {
    for (let chunk: Buffer | undefined = head; chunk; chunk = await next()) yield chunk;
  }
  return [head.toString("latin1", 0, HEAD), all()];
}

/** The size of the file that an argument names, if it has one. It refuses what cannot be a dump. */
export function sizeOf(file: string): number | undefined {
  if (file === "-") {
    if (process.stdin.isTTY) throw new CroftError("Standard input is a terminal. Pipe the dump in, or name its file.");
    return undefined;
  }
  const stats = fs.statSync(file, { throwIfNoEntry: false });
  if (!stats) throw new CroftError(`There is no file ${file}.`);
  if (stats.isDirectory() && !fs.existsSync(path.join(file, "toc.dat"))) {
    throw new CroftError(
      `${file} is a folder with no toc.dat.\n    fix: name a dump's file, or the folder that pg_dump --format directory wrote`,
    );
  }
  return stats.isFile() ? stats.size : undefined;
}

/** The files that pg_dump writes into a folder, and none that someone has put beside them. */
async function* tarOf(folder: string, signal?: AbortSignal): AsyncGenerator<Buffer> {
  const names = fs.readdirSync(folder).filter((name) => /^\w+\.(dat|toc)(\.(gz|lz4|zst))?$/.test(name));
  const tar = spawn("tar", ["-c", "-h", "-f", "-", "-T", "-"], { cwd: folder, signal });
  signal?.addEventListener("abort", () => tar.stdout.destroy());
  const ended = Promise.all([once(tar, "close"), text(tar.stderr)]).then(
    ([[status], said]) => (status === 0 ? undefined : said.trim()),
    messageOf,
  );
  tar.stdin.on("error", () => undefined).end(names.map((name) => `${name}\n`).join(""));
  yield* tar.stdout as AsyncIterable<Buffer>;
  const failure = await ended;
  if (failure === undefined) return;
  throw new BadDump(
    `The folder cannot be packed for the upload: ${failure}\n    fix: install tar, and let it read each file`,
  );
}

/** `signal` ends the reading of a dump that is not wanted to its end. */
export async function openDump(file: string, progress: Progress, signal?: AbortSignal): Promise<Dump> {
  async function* counted(source: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    for await (const chunk of source) {
      progress.add(chunk.length);
      yield chunk;
    }
  }
  if (file !== "-" && fs.statSync(file).isDirectory())
    return { format: "directory", bytes: counted(tarOf(file, signal)) };
  let [head, bytes] = await peek(counted(file === "-" ? process.stdin : fs.createReadStream(file)));
  // An error of either stream reaches whoever reads the second.
  if (head.startsWith("\x1f\x8b")) [head, bytes] = await peek(pipeline(Readable.from(bytes), createGunzip(), () => {}));
  if (head === "")
    throw new BadDump("The dump is empty.\n    fix: create the dump again, and check that pg_dump exits with 0");
  if (head.startsWith("PGDMP")) return { format: "custom", bytes };
  if (head.startsWith("toc.dat")) return { format: "tar", bytes };
  const other = OTHERS.find(([marks, at]) => marks.some((mark) => head.startsWith(mark, at)));
  if (other) throw new BadDump(other[2]);
  if (!head.includes("\0")) return { format: "plain", bytes };
  throw new BadDump(
    "The file is neither SQL in an encoding that psql reads nor a pg_dump archive.\n" +
      "    fix: unpack or decrypt it, or create the dump again with pg_dump --file FILE",
  );
}
