// Tells on standard error how far a transfer has come: in one line at a terminal, and now and then in a log.
import { SECOND } from "../../components/core/duration";

export const sizeOf = (bytes: number): string =>
  bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;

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
        const text = `${this.verb} ${sizeOf(this.bytes)}${this.total ? ` of ${sizeOf(this.total)}` : ""}`;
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
