// Opens a dump, and tells its format from its first bytes.
import fs from "node:fs";
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { CroftError, messageOf } from "../../components/core/errors";
import { BadDump } from "./filter";
import type { Progress } from "./progress";

export interface Dump {
  /** All but `plain` need pg_restore. */
  format: "plain" | "custom" | "tar";
  bytes: AsyncIterable<Buffer>;
}

const HEAD = 8;
const OTHER_PACKERS = { zstd: "\x28\xb5\x2f\xfd", xz: "\xfd7zXZ", bzip2: "BZh", lz4: "\x04\x22\x4d\x18" };

/** The first bytes, and all bytes. */
async function peek(source: AsyncIterable<Buffer>): Promise<[string, AsyncIterable<Buffer>]> {
  const iterator = source[Symbol.asyncIterator]();
  const next = async (): Promise<Buffer | undefined> => {
    try {
      return (await iterator.next()).value as Buffer | undefined;
    } catch (error) {
      throw error instanceof BadDump ? error : new BadDump(`The dump cannot be read: ${messageOf(error)}.`);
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
  if (stats.isDirectory()) {
    throw new CroftError(
      `${file} is a folder.\n    fix: for pg_dump's directory format, pipe in the output of: pg_restore --file - FOLDER`,
    );
  }
  return stats.isFile() ? stats.size : undefined;
}

export async function openDump(file: string, progress: Progress): Promise<Dump> {
  async function* counted(): AsyncGenerator<Buffer> {
    for await (const chunk of (file === "-" ? process.stdin : fs.createReadStream(file)) as AsyncIterable<Buffer>) {
      progress.add(chunk.length);
      yield chunk;
    }
  }
  let [head, bytes] = await peek(counted());
  // An error of either stream reaches whoever reads the second.
  if (head.startsWith("\x1f\x8b")) [head, bytes] = await peek(pipeline(Readable.from(bytes), createGunzip(), () => {}));
  if (head === "") throw new BadDump("The dump is empty.");
  const [packer] = Object.entries(OTHER_PACKERS).find(([, magic]) => head.startsWith(magic)) ?? [];
  if (packer)
    throw new BadDump(`The dump is packed with ${packer}.\n    fix: pipe in the output of: ${packer} -dc FILE`);
  return { format: head.startsWith("PGDMP") ? "custom" : head.startsWith("toc.dat") ? "tar" : "plain", bytes };
}
