// Reads a file that a user names. It may be a pipe or a device, whose size says nothing.
import { closeSync, constants, fstatSync, openSync, readSync } from "node:fs";
import path from "node:path";
import { CroftError } from "./errors";
import { formatBytes, LIMITS } from "./schema/limits";

const READ_ERRORS: Record<string, string> = {
  ENOENT: "there is no such file",
  EISDIR: "it is a folder",
  EACCES: "permission is denied",
  EAGAIN: "it is a device, and not a file",
  ENXIO: "it is a socket or a device, and not a file",
  ENAMETOOLONG: "its name is too long",
  ERR_INVALID_ARG_VALUE: "its name holds a NUL character",
  ERR_ENCODING_INVALID_ENCODED_DATA: "it is not UTF-8 or UTF-16 text; save it as UTF-8",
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

function decode(bytes: Buffer): string {
  const littleEndian = (bytes[0] === 0xff && bytes[1] === 0xfe) || (bytes[0] !== 0 && bytes[1] === 0);
  const bigEndian = (bytes[0] === 0xfe && bytes[1] === 0xff) || (bytes[0] === 0 && bytes[1] !== 0);
  const encoding = littleEndian ? "utf-16le" : bigEndian ? "utf-16be" : "utf-8";
  return new TextDecoder(encoding, { fatal: true }).decode(bytes);
}

const [CR, LF] = [13, 10];

/** In place, as `replace` takes a second over millions of line ends. */
function withUnixLineEnds(text: string): string {
  if (!text.includes("\r")) return text;
  const bytes = Buffer.from(text);
  let length = 0;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at] as number;
    if (byte !== CR) bytes[length++] = byte;
    else if (bytes[at + 1] !== LF) bytes[length++] = LF;
  }
  return bytes.toString("utf8", 0, length);
}

/** A user's text file, in UTF-8 or UTF-16, with Unix line ends. */
export function readText(file: string): string {
  try {
    return withUnixLineEnds(decode(readBounded(file)));
  } catch (error) {
    const { code = "", message } = error as NodeJS.ErrnoException;
    throw new CroftError(`cannot read ${displayPath(file).slice(0, 300)}: ${READ_ERRORS[code] ?? message}`);
  }
}
