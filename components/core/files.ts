// Reads a file that a user names. It may be a pipe or a device, whose size says nothing.
import { closeSync, constants, fstatSync, openSync, readSync } from "node:fs";
import path from "node:path";
import type * as Encoding from "@exodus/bytes/encoding-lite.js" with { "resolution-mode": "import" };
import { CroftError } from "./errors";
import { requireEsm } from "./es-modules";
import { formatBytes, LIMITS } from "./schema/limits";

const READ_ERRORS: Record<string, string> = {
  ENOENT: "there is no such file",
  EISDIR: "it is a folder",
  EACCES: "permission is denied",
  EAGAIN: "it is a device, and not a file",
  ENXIO: "it is a socket or a device, and not a file",
  ENAMETOOLONG: "its name is too long",
  ERR_INVALID_ARG_VALUE: "its name holds a NUL character",
};

/** How messages name a file: from the working directory if it is below that. */
export function displayPath(file: string): string {
  const relative = path.relative(process.cwd(), file);
  return relative.startsWith("..") || relative === "" ? file : relative;
}

/** Waits for a pipe's writer, such as a command that decrypts the file, and for nothing else. */
function readSome(descriptor: number, buffer: Buffer, isPipe: boolean): number {
  for (;;) {
    try {
      return readSync(descriptor, buffer);
    } catch (error) {
      if (!isPipe || (error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
    }
  }
}

function readBounded(file: string): Buffer {
  // Else opening a named pipe would wait for a writer that may never come.
  const descriptor = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const isPipe = fstatSync(descriptor).isFIFO();
    const [buffer, chunks] = [Buffer.allocUnsafe(64 * 1024), [] as Buffer[]];
    let size = 0;
    for (let count; (count = readSome(descriptor, buffer, isPipe)) > 0;) {
      if ((size += count) > LIMITS.fileBytes) throw new Error(`it is larger than ${formatBytes(LIMITS.fileBytes)}`);
      chunks.push(Buffer.from(buffer.subarray(0, count)));
    }
    if (isPipe && size === 0) throw new Error("it is a pipe that nothing writes to");
    return Buffer.concat(chunks);
  } finally {
    closeSync(descriptor);
  }
}

/** UTF-8, or UTF-16 with a byte order mark, as text with Unix line ends. */
export function decodeText(bytes: Uint8Array): string {
  const { legacyHookDecode } = requireEsm<typeof Encoding>("@exodus/bytes/encoding-lite.js");
  const text = legacyHookDecode(bytes).replace(/\r\n?/g, "\n");
  if (text.includes("\0"))
    throw new Error("it has NUL characters, as UTF-16 with no byte order mark and UTF-32 do; save it as UTF-8");
  // The decoder puts U+FFFD for invalid bytes, which would change a Latin-1 password in silence.
  const invalid = text.indexOf("\ufffd");
  if (invalid < 0) return text;
  const line = text.slice(0, invalid).split("\n").length;
  throw new Error(`line ${line} has bytes that are not UTF-8 or UTF-16, or a U+FFFD in their place; save it as UTF-8`);
}

/** A user's text file. */
export function readText(file: string): string {
  try {
    return decodeText(readBounded(file));
  } catch (error) {
    const { code = "", message } = error as NodeJS.ErrnoException;
    throw new CroftError(`cannot read ${displayPath(file).slice(0, 300)}: ${READ_ERRORS[code] ?? message}`);
  }
}
