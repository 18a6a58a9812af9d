import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { poll } from "../../components/core/retry";
import { report, SandboxError } from "../errors";
import { type Daemon, startDaemon } from "./daemon";
import { RUN_VARIABLE } from "./reaper";

const START_TIMEOUT_MS = 180_000;

/** Starts the servers of one run of the sandbox, and sees to it that nothing outlives the run. */
export class Supervisor {
  readonly run = randomUUID();
  private readonly servers: Daemon[] = [];
  private readonly reaper = startDaemon(process.execPath, [require.resolve("./reaper"), this.run], { stdin: "pipe" });
  private readonly cleanUps: (() => Promise<void>)[] = [];
  private failure?: string;

  constructor(private readonly dir: string) {}

  /** A server gets none of the caller's settings, and no Ctrl-C: Pulumi still needs it while it winds down. */
  start(program: string, args: string[], env: NodeJS.ProcessEnv = {}, name = path.basename(program)): void {
    if (this.failure) throw new SandboxError(this.failure);
    const log = path.join(this.dir, "logs", `${name}.log`);
    fs.mkdirSync(path.dirname(log), { recursive: true });
    const variables = { HOME: this.dir, [RUN_VARIABLE]: this.run, ...env };
    const { child, ended } = startDaemon(program, args, { cwd: this.dir, env: variables, log: fs.openSync(log, "w") });
    this.servers.push({ child, ended });
    void ended.then((status) => {
      const tail = fs.existsSync(log) ? fs.readFileSync(log, "utf8").trim().split("\n").slice(-5).join("\n") : "";
      this.failure ??= `${name} stopped (${String(status ?? child.signalCode)}). The end of ${log}:\n${tail}`;
    });
  }

  /** Polls until `ready` holds, and gives up at once if a server stops. */
  async until(what: string, ready: () => Promise<boolean>): Promise<void> {
    const check = (): Promise<boolean> => ready().catch(() => false);
    if (await poll(check, { pauses: [100], timeout: START_TIMEOUT_MS }, (isReady) => isReady || !!this.failure)) return;
    throw new SandboxError(this.failure ?? `${what} did not become ready. See ${this.dir}/logs.`);
  }

  /** Adds a step to `stop`. The one that was added last runs first. */
  atStop(cleanUp: () => Promise<void>): void {
    this.cleanUps.unshift(cleanUp);
  }

  /** The servers are crash-safe, and a polite stop of the API server takes many seconds. */
  async stop(): Promise<void> {
    this.failure ??= "the sandbox has stopped.";
    for (const { child } of this.servers) child.kill("SIGKILL");
    await Promise.all(this.servers.map(({ ended }) => ended));
    for (const cleanUp of this.cleanUps) await cleanUp().catch(report);
    this.reaper.child.stdin?.end();
    await this.reaper.ended;
  }
}
