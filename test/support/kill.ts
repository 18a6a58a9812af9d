// An `up` that dies as a CI job does when its runner is lost.
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { signal } from "../../sandbox/world/reaper";
import { uniqueName } from "./exec";
import type { RunOptions, TestProject } from "./project";

/** Every process of one `up` inherits this. Pulumi puts plugins in groups of their own, so groups do not serve. */
const MARK = "CROFT_TEST_UP";

export interface EngineEvent {
  /** Whether the step begins, or has ended. */
  phase: "begin" | "end";
  op: string;
  type: string;
  name: string;
}

/** The number of an event, from 1, or a test for it. Steps that change nothing have no events here. */
export type KillPoint = number | ((event: EngineEvent) => boolean);

function readEvents(log: string): EngineEvent[] {
  // The last line may be half written.
  const lines = fs.existsSync(log) ? fs.readFileSync(log, "utf8").split("\n").slice(0, -1) : [];
  return lines.flatMap((line) => {
    const { resourcePreEvent: begin, resOutputsEvent: end } = JSON.parse(line);
    const { op, type, urn } = (begin ?? end)?.metadata ?? {};
    if (!op || op === "same") return [];
    return [{ phase: begin ? "begin" : "end", op, type, name: urn.split("::").slice(3).join("::") }];
  });
}

function processesWith(mark: string): number[] {
  const bearsMark = (pid: string) => {
    try {
      return fs.readFileSync(`/proc/${pid}/environ`, "latin1").includes(mark);
    } catch {
      return false;
    }
  };
  return fs
    .readdirSync("/proc")
    .filter((pid) => /^\d+$/.test(pid) && bearsMark(pid))
    .map(Number);
}

/** Starts an `up`, and does not wait for it. */
export function startUp(project: TestProject, options: RunOptions = {}) {
  const id = uniqueName("up");
  const log = path.join(project.backend, id);
  const command = ["pulumi", "up", "--yes", "--skip-preview", "--non-interactive", `--event-log=${log}`];
  const env = { ...options.env, PULUMI_DEBUG_COMMANDS: "true", [MARK]: id };
  let ended = false;
  const result = project.exec([...command, ...(options.args ?? [])], { ...options, env, mayFail: true });
  void result.finally(() => (ended = true));
  const processes = () => processesWith(`${MARK}=${id}`);
  return {
    result,
    events: () => readEvents(log),
    /** Waits for the event. False where the `up` ends without it. */
    async reaches(point: KillPoint): Promise<boolean> {
      const test = typeof point === "number" ? (_: EngineEvent, index: number) => index + 1 >= point : point;
      for (let size = 0; !ended; await sleep(2)) {
        const before = size;
        size = fs.statSync(log, { throwIfNoEntry: false })?.size ?? 0;
        if (size > before && readEvents(log).some(test)) return true;
      }
      return false;
    },
    /** `kill -9` of the CLI, the program and the plugins. */
    async kill(): Promise<void> {
      for (let left = processes(); left.length > 0; left = processes()) {
        for (const pid of left) signal(pid, "SIGKILL");
        await sleep(10);
      }
      await result;
    },
  };
}

/** Starts an `up` and kills it at an event, or just after. Where it ends first, it must succeed, and `killed` is false. */
export async function killUp(project: TestProject, point: KillPoint, options?: RunOptions) {
  const up = startUp(project, options);
  if (await up.reaches(point)) await up.kill();
  const { status, output } = await up.result;
  if (status) throw new Error(`pulumi up exited with ${status} before it was killed:\n${output}`);
  return { killed: status === null, events: up.events() };
}
