// Runs the smoke test's commands out of Ctrl-C's reach, so that it stops the test and never the clean-up.
import { type ChildProcess, spawn } from "node:child_process";
import { SECOND } from "../../components/core/duration";
import { SIGNALS } from "../exits";
import type { Scratch } from "../scratch";

/** Pulumi waits for its open steps at the first interrupt, and a step may wait minutes for SSH. */
const GRACE = 5 * SECOND;

export class Runner {
  interrupted = false;
  #cleaning = false;
  #child: ChildProcess | undefined;

  constructor(private readonly scratch: Scratch) {
    for (const name of SIGNALS) process.on(name, () => this.#interrupt());
    // A closed terminal must not end the clean-up either.
    for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);
  }

  /** From here on, every command runs to its end. */
  beginCleanUp(): void {
    this.#cleaning = true;
  }

  /** Runs a command on the stack, with all its output on stderr, and tells whether it succeeded. */
  run([program = "", ...args]: readonly string[]): Promise<boolean> {
    if (this.interrupted && !this.#cleaning) return Promise.resolve(false);
    const child = (this.#child = spawn(program, [...args, `--stack=${this.scratch.stack}`], {
      ...this.scratch.options(),
      detached: true,
      stdio: ["ignore", "pipe", "pipe"],
    }));
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text: Buffer) => process.stderr.write(text));
    return new Promise((resolve) => {
      child.on("close", (status) => resolve(status === 0));
      child.on("error", (error) => {
        console.error(`Cannot run ${program}: ${error.message}`);
        resolve(false);
      });
    });
  }

  #interrupt(): void {
    console.error("Interrupted. Wait while the test's resources are deleted.");
    if (this.interrupted || this.#cleaning) return;
    this.interrupted = true;
    const child = this.#child;
    child?.kill("SIGINT");
    // At the second, it abandons those steps.
    setTimeout(() => child?.kill("SIGINT"), GRACE).unref();
    setTimeout(() => child?.kill("SIGKILL"), 3 * GRACE).unref();
  }
}
