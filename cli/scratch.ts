// A throwaway Pulumi project, with a state and a passphrase of its own, that runs one of Croft's own programs.
import { randomBytes } from "node:crypto";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { CroftError } from "../components/core/errors";
import { pulumi } from "./stack";

export const PACKAGE = resolve(__dirname, "../..");

export class Scratch {
  readonly dir: string;
  readonly stack = "scratch";
  /** What the CLI needs to find this project's state, and to open it. */
  readonly variables: Record<string, string>;

  /** `program` is the text of its index.js. */
  constructor(name: string, program: string) {
    const dir = (this.dir = realpathSync(mkdtempSync(join(tmpdir(), `${name}-`))));
    const files = {
      "Pulumi.yaml": JSON.stringify({ name, runtime: { name: "nodejs", options: { typescript: false } } }),
      "package.json": JSON.stringify({ name, version: "1.0.0" }),
      "index.js": program,
      passphrase: randomBytes(24).toString("hex"),
    };
    for (const [file, text] of Object.entries(files)) writeFileSync(join(dir, file), text, { mode: 0o600 });
    for (const folder of ["state", "node_modules"]) mkdirSync(join(dir, folder));
    symlinkSync(PACKAGE, join(dir, "node_modules/pulumi-croft"));
    symlinkSync(dirname(dirname(require.resolve("@pulumi/pulumi/package.json"))), join(dir, "node_modules/@pulumi"));
    this.variables = {
      PULUMI_BACKEND_URL: pathToFileURL(join(dir, "state")).href,
      PULUMI_CONFIG_PASSPHRASE_FILE: join(dir, "passphrase"),
    };
    const { ok, stderr } = pulumi(this.stack, ["stack", "init", "--no-select"], this.options());
    if (ok) return;
    this.remove();
    throw new CroftError(`Cannot make a throwaway stack: ${stderr}`);
  }

  /** With these, a command runs in this project, and knows nothing of the caller's. */
  options(more: NodeJS.ProcessEnv = {}): { cwd: string; env: NodeJS.ProcessEnv } {
    const { PULUMI_CONFIG_PASSPHRASE: _passphrase, PULUMI_STACK: _stack, ...inherited } = process.env;
    return { cwd: this.dir, env: { ...inherited, ...this.variables, ...more } };
  }

  remove(): void {
    rmSync(this.dir, { recursive: true, force: true });
  }
}

/**
 * Calls the `answer` that a module exports, inside a Pulumi preview, where it can use providers' look-ups. The question
 * may hold secrets, and so goes in the environment. The answer must hold none.
 */
export function askProviders<Answer>(module: string, question: unknown): Answer {
  const scratch = new Scratch(
    "croft-look-up",
    `const { answer } = require(${JSON.stringify(module)});
exports.done = require("@pulumi/pulumi")
  .output(answer(JSON.parse(process.env.CROFT_QUESTION)))
  .apply((known) => require("fs").writeFileSync("answer.json", JSON.stringify(known)));`,
  );
  try {
    const options = scratch.options({ CROFT_QUESTION: JSON.stringify(question) });
    const { ok, stdout, stderr } = pulumi(scratch.stack, ["preview", "--color=never"], options);
    if (!ok) throw new CroftError(`The look-up failed:\n${stdout.split("Diagnostics:").at(-1)}\n${stderr}`.trim());
    return JSON.parse(readFileSync(join(scratch.dir, "answer.json"), "utf8")) as Answer;
  } finally {
    scratch.remove();
  }
}
