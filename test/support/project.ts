import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { checkout, exec, type ExecOptions, type ExecResult, tempDir, uniqueName } from "./exec";

export interface ProjectOptions {
  /** The text of index.js. */
  program?: string;
  /** More files, by relative path. A Pulumi.yaml here replaces the default one, and must bear `name`. */
  files?: Record<string, string>;
  /** @default a unique name */
  name?: string;
  /** @default "test" */
  stack?: string;
  /** Variables for every command. */
  env?: NodeJS.ProcessEnv;
}

export interface Step {
  /** The engine's word: same, create, update, replace, create-replacement, delete-replaced, delete, read, import... */
  op: string;
  type: string;
  name: string;
  /** The paths of the detailed diff, each with its kind, such as `update-replace`. */
  diff: Record<string, string>;
}

export interface RunOptions extends ExecOptions {
  /** More arguments for pulumi. */
  args?: string[];
}

export interface RunResult extends ExecResult {
  /** In the order in which the engine began them. For a refresh, what it found: same, update or delete. */
  steps: Step[];
}

export interface StateResource {
  urn: string;
  type: string;
  name: string;
  id?: string;
  parent?: string;
  protect?: boolean;
  dependencies?: string[];
  initErrors?: string[];
  inputs: Record<string, unknown>;
  outputs: Record<string, unknown>;
}

interface StepEvent {
  metadata: { op: string; urn: string; type: string; detailedDiff?: Record<string, { diffKind: string }> };
}

/** By its path, so that a program that does not use Croft need not load it. */
const SPEED = path.join(checkout, "dist/components/speed.js");
const PRELOADS = ["warm-start.js", "lazy-sdk.js"].map((name) => path.join(__dirname, name));
/** Less work at each start of Node, less garbage collection for the CLI, and fewer page faults. */
const QUICK = {
  NODE_OPTIONS: PRELOADS.map((file) => `--require ${JSON.stringify(file)}`).join(" "),
  // With this set, Node parses every CA that it knows before it runs anything.
  NODE_EXTRA_CA_CERTS: undefined,
  GOGC: "400",
  PULUMI_DIY_BACKEND_DISABLE_CHECKPOINT_BACKUPS: "true",
  GLIBC_TUNABLES: "glibc.malloc.hugetlb=1",
};

/** The `env` of a project whose runs are to cost all that a user's do. */
export const PLAIN_NODE = {
  CROFT_TEST_WARM: undefined,
  NODE_OPTIONS: undefined,
  GOGC: undefined,
  PULUMI_DIY_BACKEND_DISABLE_CHECKPOINT_BACKUPS: undefined,
  GLIBC_TUNABLES: undefined,
};

/** The state is written once, at the end. An `up` that is to be killed does not come this way, and writes it at every step. */
export const ONE_CHECKPOINT = { PULUMI_EXPERIMENTAL: "true", PULUMI_SKIP_CHECKPOINTS: "true" };

const nameOf = (urn: string) => urn.split("::").slice(3).join("::");

function readSteps(log: string, event: string): Step[] {
  const lines = fs.existsSync(log) ? fs.readFileSync(log, "utf8").split("\n").filter(Boolean) : [];
  return lines
    .flatMap((line) => (JSON.parse(line) as Record<string, StepEvent | undefined>)[event] ?? [])
    .map(({ metadata: { op, urn, type, detailedDiff } }) => {
      const diff = Object.entries(detailedDiff ?? {}).map(([key, { diffKind }]) => [key, diffKind]);
      return { op, type, name: nameOf(urn), diff: Object.fromEntries(diff) as Step["diff"] };
    });
}

/** What a run changed, as sorted "op name" lines. A replacement is one line; the stack and providers have none. */
export function changes(steps: Step[]): string[] {
  return steps
    .filter(({ op, type }) => /^(create|update|replace|delete|import)$/.test(op) && !type.startsWith("pulumi:"))
    .map(({ op, name }) => `${op} ${name}`)
    .sort();
}

/** A throwaway Pulumi project with a backend of its own. `pulumi-croft` and `@pulumi/*` resolve to the checkout. */
export class TestProject {
  readonly dir = tempDir();
  readonly backend = tempDir();
  readonly name: string;
  readonly stack: string;
  private readonly env: NodeJS.ProcessEnv;

  constructor({ program = "", files, name = uniqueName("project"), stack = "test", env }: ProjectOptions) {
    this.name = name;
    this.stack = stack;
    const CROFT_TEST_WARM = process.env.CROFT_TEST_CODE_CACHE ?? path.join(path.dirname(this.dir), "warm");
    fs.mkdirSync(CROFT_TEST_WARM, { recursive: true });
    const PULUMI_BACKEND_URL = pathToFileURL(this.backend).href;
    this.env = { PULUMI_BACKEND_URL, PULUMI_STACK: stack, CROFT_TEST_WARM, ...QUICK, ...env };
    this.write({
      "Pulumi.yaml": JSON.stringify({ name, runtime: { name: "nodejs", options: { typescript: false } } }),
      "package.json": JSON.stringify({ name, version: "1.0.0" }),
      "index.js": `require(${JSON.stringify(SPEED)}).speedUpSdk(); ${program}`,
      ...files,
    });
    fs.mkdirSync(path.join(this.dir, "node_modules"), { recursive: true });
    fs.symlinkSync(checkout, path.join(this.dir, "node_modules/pulumi-croft"));
    fs.symlinkSync(path.join(checkout, "node_modules/@pulumi"), path.join(this.dir, "node_modules/@pulumi"));
  }

  private get quick(): boolean {
    return this.env.CROFT_TEST_WARM !== undefined;
  }

  write(files: Record<string, string>): void {
    for (const [name, text] of Object.entries(files)) {
      fs.mkdirSync(path.dirname(path.join(this.dir, name)), { recursive: true });
      fs.writeFileSync(path.join(this.dir, name), text);
    }
  }

  /** Takes over the packages that another folder has installed, in the place of its own. */
  usePackagesOf(folder: string): void {
    fs.rmSync(path.join(this.dir, "node_modules"), { recursive: true });
    fs.renameSync(path.join(folder, "node_modules"), path.join(this.dir, "node_modules"));
  }

  /** Runs any command in the project's folder, against its stack. */
  exec(command: string[], options: ExecOptions = {}): Promise<ExecResult> {
    return exec(command, { cwd: this.dir, ...options, env: { ...this.env, ...options.env } });
  }

  /** Runs `pulumi` with these arguments. */
  async run([command = "", ...args]: string[], options: RunOptions = {}): Promise<RunResult> {
    const log = path.join(this.backend, uniqueName("events"));
    const logged = ["up", "preview", "refresh", "destroy"].includes(command) ? [`--event-log=${log}`] : [];
    const result = await this.exec(
      ["pulumi", command, "--non-interactive", "--color=never", ...logged, ...args, ...(options.args ?? [])],
      // The event log is among the CLI's debug features.
      { ...options, env: { PULUMI_DEBUG_COMMANDS: "true", ...(this.quick && ONE_CHECKPOINT), ...options.env } },
    );
    return { ...result, steps: readSteps(log, command === "refresh" ? "resOutputsEvent" : "resourcePreEvent") };
  }

  preview = (options?: RunOptions) => this.run(["preview"], options);
  up = (options?: RunOptions) => this.run(["up", "--yes", "--skip-preview"], options);
  refresh = (options?: RunOptions) => this.run(["refresh", "--yes", "--skip-preview"], options);
  destroy = (options?: RunOptions) => this.run(["destroy", "--yes", "--skip-preview"], options);

  get stateFile(): string {
    return path.join(this.backend, ".pulumi/stacks", this.name, `${this.stack}.json`);
  }

  stateText(): string {
    return fs.readFileSync(this.stateFile, "utf8");
  }

  /** Moves every time that these resources have recorded into the past. */
  backdate(names: string[], milliseconds: number): void {
    const earlier = (time: string) => new Date(Date.parse(time) - milliseconds).toISOString();
    const state = JSON.parse(this.stateText());
    for (const name of names) {
      const resource = state.checkpoint.latest.resources.find(({ urn }) => urn.endsWith(`::${name}`));
      for (const side of ["inputs", "outputs"])
        resource[side] = JSON.parse(JSON.stringify(resource[side]).replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, earlier));
    }
    fs.writeFileSync(this.stateFile, JSON.stringify(state));
  }

  /** The resources in the state, with each secret replaced by its value. */
  async resources(): Promise<StateResource[]> {
    const { stdout } = await this.run(["stack", "export", "--show-secrets"]);
    const reveal = (_: string, value: { plaintext?: string } | null): unknown =>
      typeof value?.plaintext === "string" ? JSON.parse(value.plaintext, reveal) : value;
    const { deployment } = JSON.parse(stdout, reveal) as { deployment: { resources?: StateResource[] } };
    return (deployment.resources ?? []).map((resource) => ({ ...resource, name: nameOf(resource.urn) }));
  }

  async outputs<Outputs = Record<string, unknown>>(): Promise<Outputs> {
    return JSON.parse((await this.run(["stack", "output", "--json", "--show-secrets"])).stdout) as Outputs;
  }
}

export const createProject = (options: ProjectOptions = {}): TestProject => new TestProject(options);
