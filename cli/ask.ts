// Questions to the person at the terminal.
import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import { CroftError } from "../components/core/errors";

/** The answer, which is empty where the input ends without one. */
export function ask(question: string, { hidden = false } = {}): Promise<string> {
  const silent = new Writable({ write: (_chunk, _encoding, done) => done() });
  const lines = createInterface({ input: process.stdin, output: silent, terminal: hidden && process.stdin.isTTY });
  process.stderr.write(question);
  return new Promise<string>((resolve) => lines.once("line", resolve).once("close", () => resolve(""))).finally(() => {
    lines.close();
    if (hidden || !process.stdin.isTTY) process.stderr.write("\n");
  });
}

/** Throws unless the answer is that word. */
export async function confirm(what: string, word: string): Promise<void> {
  if ((await ask(`${what}\nType "${word}" to continue: `)).trim() === word) return;
  throw new CroftError("Nothing was done. To confirm without a prompt, pass --yes.");
}
