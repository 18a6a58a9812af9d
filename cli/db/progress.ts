// Tells on standard error how far a transfer has come: in one line at a terminal, and now and then in a log.
import { SECOND } from "../../components/core/duration";
import { formatBytes } from "../table";

export class Progress {
  bytes = 0;
  #silent = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly verb: string,
    private readonly total?: number,
  ) {}

  add(bytes: number): void {
    this.bytes += bytes;
    const { isTTY } = process.stderr;
    this.#timer ??= setInterval(
      () => {
        if (this.#silent) return;
        const text = `${this.verb} ${formatBytes(this.bytes)}${this.total ? ` of ${formatBytes(this.total)}` : ""}`;
        process.stderr.write(isTTY ? `\r${text}` : `${text}\n`);
      },
      isTTY ? SECOND : 10 * SECOND,
    ).unref();
  }

  /** Keeps quiet during `work`, which may ask a question. */
  async without<T>(work: () => Promise<T>): Promise<T> {
    this.#clear();
    this.#silent = true;
    return work().finally(() => (this.#silent = false));
  }

  end(): void {
    clearInterval(this.#timer);
    this.#clear();
  }

  #clear(): void {
    if (process.stderr.isTTY) process.stderr.write("\r\x1b[K");
  }
}
