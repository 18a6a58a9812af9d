// Tells on standard error what a command is waiting for.
import { formatDuration, SECOND } from "../components/core/duration";

const REMINDER = 15 * SECOND;

/** A script that asks for JSON may take anything on standard error for a problem. */
const isQuiet = (json: boolean | undefined): boolean => json === true && !process.stderr.isTTY;

export function announce(what: string, json?: boolean): void {
  if (!isQuiet(json)) console.error(`${what}...`);
}

/** Announces the work, and then says now and then how long it has taken. */
export async function during<T>(what: string, json: boolean | undefined, work: () => Promise<T>): Promise<T> {
  const start = Date.now();
  announce(what, json);
  const timer = setInterval(() => announce(`${what}, for ${formatDuration(Date.now() - start)} now`, json), REMINDER);
  try {
    return await work();
  } finally {
    clearInterval(timer);
  }
}
