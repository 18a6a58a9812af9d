// Tells on standard error how far a transfer has come: in one line at a terminal, and now and then in a log.
import { SECOND } from "../../components/core/duration";
import { formatBytes } from "../table";

export class Progress {
  bytes = 0;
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
        const text = `${this.verb} ${formatBytes(this.bytes)}${this.total ? ` of ${formatBytes(this.total)}` : ""}`;
        process.stderr.write(isTTY ? `\r${text}` : `${text}\n`);
      },
      isTTY ? SECOND : 10 * SECOND,
    ).unref();
  }

  end(): void {
    clearInterval(this.#timer);
    if (process.stderr.isTTY) process.stderr.write("\r\x1b[K");
  }
}
