// Has the host's pg_restore turn an archive into SQL.
import { PassThrough, Readable } from "node:stream";
import { explain } from "./explain";
import type { Dump } from "./source";
import { Failure, type Session } from "./target";

/** A stream that ends where its source fails, so that the command that reads it ends too. */
export function guarded(source: AsyncIterable<Buffer | string>, failed: (error: unknown) => void): Readable {
  async function* untilFailure(): AsyncGenerator<Buffer | string> {
    try {
      yield* source;
    } catch (error) {
      failed(error);
    }
  }
  return Readable.from(untilFailure(), { objectMode: false });
}

export async function* sqlOf(session: Session, { format, bytes }: Dump): AsyncGenerator<Buffer> {
  if (format === "plain") return yield* bytes;
  let unread: unknown;
  const stdout = new PassThrough();
  const stdin = guarded(bytes, (error) => (unread = error));
  const done = session.run(["unpack", format], { stdin, stdout }).finally(() => stdout.end());
  yield* stdout as AsyncIterable<Buffer>;
  const { status, text } = await done;
  if (unread) throw unread;
  if (status !== 0) throw new Failure(status, explain(text));
}
