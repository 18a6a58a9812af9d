// The sandbox's `pulumi`. It creates the stack that a command needs, keeps the CLI away from the project's stack files,
// and prints the real command for its launcher to exec, so that no process stands between the terminal and the CLI.
import path from "node:path";
import { report } from "../errors";
import { shellWords } from "../files";
import { findProjectFile, Project } from "./project";

const DEFAULT_STACK = "local";

/** These need the program's folder, and take the stack's settings from `--config-file`. */
const DEPLOYING = ["up", "update", "preview", "pre", "destroy", "down", "dn", "refresh", "import", "watch", "logs"];
/** These need only the project's name, so they run in its double. */
const BOOKKEEPING = ["stack", "state", "config", "cancel"];
/** `pulumi stack` commands that need no current stack. */
const STACKLESS = ["init", "new", "ls", "list", "rm", "remove", "select", "unselect"];
/** Flags that may stand before a command's words, and whose value must not be taken for one. */
const VALUED = "-C --cwd -s --stack --config-file --color -v --verbose --tracing --profiling --memprofilerate --file";

/** A command line, as far as the wrapper has to understand it. */
class Arguments {
  constructor(readonly all: string[]) {}

  private get flags(): string[] {
    return this.all.includes("--") ? this.all.slice(0, this.all.indexOf("--")) : this.all;
  }

  get words(): string[] {
    return this.flags.filter((arg, i) => !arg.startsWith("-") && !VALUED.split(" ").includes(this.all[i - 1] ?? ""));
  }

  has(...names: string[]): boolean {
    return this.flags.some((arg) => names.includes(arg));
  }

  add(flag: string): void {
    this.all.splice(this.flags.length, 0, flag);
  }

  /** Removes a flag in any of its spellings, and returns its last value. */
  take(long: string, short?: string): string | undefined {
    const pattern = new RegExp(`^(?:--${long}(?:=|$)${short ? `|-${short}=?` : ""})`);
    const index = this.flags.findIndex((arg) => pattern.test(arg));
    if (index < 0) return undefined;
    const [flag = ""] = this.all.splice(index, 1);
    const value = [`--${long}`, `-${short}`].includes(flag) ? this.all.splice(index, 1)[0] : flag.replace(pattern, "");
    return this.take(long, short) ?? value;
  }
}

/** The stack that a command is about. `local` is created and selected when none is named. */
function currentStack(project: Project, named: string | undefined, create: boolean): string {
  const stack = named || project.selected();
  if (!stack) project.stack("select", "--create", DEFAULT_STACK);
  else if (create && !project.has(stack)) project.stack("init", "--no-select", stack);
  return stack || DEFAULT_STACK;
}

/** Rewrites the arguments in place, and returns the folder to run in. */
function redirect(cli: string, args: Arguments): string {
  const [command = "", subcommand = "", operand] = args.words;
  if (![...DEPLOYING, ...BOOKKEEPING].includes(command) || args.has("-h", "--help")) return process.cwd();
  const cwd = path.resolve(args.take("cwd", "C") ?? ".");
  const file = findProjectFile(cwd);
  if (!file) return cwd;
  const project = new Project(cli, file);
  const flag = args.take("stack", "s");

  if (command === "stack" && STACKLESS.includes(subcommand)) {
    if (flag) args.add(`--stack=${flag}`);
    if (subcommand === "select" && (flag ?? operand)) args.add("--create");
    return project.double;
  }

  const named = flag ?? process.env.PULUMI_STACK;
  const deploying = DEPLOYING.includes(command);
  const configured = deploying || command === "config";
  const stack = currentStack(project, named, configured);
  if (named || deploying) args.add(`--stack=${stack}`);
  if (configured) {
    const source = args.take("config-file");
    const copy = project.configFile(stack, source && path.resolve(cwd, source));
    if (deploying) args.add(`--config-file=${copy}`);
  }
  if (deploying) return cwd;

  // The command leaves the caller's folder, but the files that it names stay there.
  const target = args.take("file");
  if (target) args.add(`--file=${path.resolve(cwd, target)}`);
  if (subcommand === "graph" && operand) args.all[args.all.lastIndexOf(operand)] = path.resolve(cwd, operand);
  return project.double;
}

try {
  const [cli = "", ...given] = process.argv.slice(2);
  const args = new Arguments(given);
  const folder = redirect(cli, args);
  console.log(`${shellWords(["cd", folder])} && exec ${shellWords([cli, ...args.all])}`);
} catch (error) {
  report(error);
}
