import { spawnSync } from "node:child_process";
import type { Command } from "commander";
import { inTurn } from "../../cli/hosts/maintain";
import { reportOf } from "../../cli/hosts/job";
import type { StackHost } from "../../components/services/state";
import { program } from "../../cli/program";
import { CROFT } from "../support/exec";

/** Their output is that of the command that they run. */
const RUNNERS = ["croft sandbox", "croft ssh", "croft run"];

const walk = (command: Command, name = "croft"): [string, Command][] => [
  [name, command],
  ...command.commands.flatMap((child) => walk(child, `${name} ${child.name()}`)),
];

/** What the real parser does with these words, short of running a command. */
function outcome(words: string[]): { status: unknown; stdout: string; stderr: string } {
  const result = { status: undefined as unknown, stdout: "", stderr: "" };
  for (const [, command] of walk(program)) {
    command.exitOverride().configureOutput({
      writeOut: (text) => (result.stdout += text),
      writeErr: (text) => (result.stderr += text),
    });
  }
  try {
    program.parse(words, { from: "user" });
  } catch (error) {
    result.status = (error as { exitCode?: number }).exitCode;
  }
  return result;
}

test.each(walk(program))("%s explains itself", (name, command) => {
  const words = name.split(" ").slice(1);
  const { status, stdout, stderr } = outcome([...words, "--help"]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  expect(stdout).toMatch(new RegExp(`^Usage: ${name} [^]*\nExit status:\\s+\\S`));
  const parts = [
    command.description(),
    ...[...command.options, ...command.registeredArguments].map((it) => it.description),
  ];
  expect(parts).not.toContain("");
  const printsData = command.commands.length === 0 && !RUNNERS.includes(name);
  expect(command.options.some(({ long }) => long === "--json")).toBe(printsData);
  expect(outcome([...words, "--no-such-flag"])).toEqual({
    status: 1,
    stdout: "",
    stderr: expect.stringContaining("unknown option '--no-such-flag'"),
  });
});

test("the program lists its commands, and suggests one for a slip", () => {
  const croft = (word: string) => spawnSync(CROFT[0], [CROFT[1], word], { encoding: "utf8" });
  const help = croft("--help");
  expect(help.status).toBe(0);
  for (const command of program.commands) expect(help.stdout).toContain(`\n  ${command.name()} `);
  expect(croft("valdiate")).toMatchObject({ status: 1, stderr: expect.stringContaining("Did you mean validate?") });
});

describe("long work on a host", () => {
  const { isTTY } = process.stderr;
  afterEach(() => {
    jest.useRealTimers();
    jest.restoreAllMocks();
    Object.assign(process.stderr, { isTTY });
    process.exitCode = undefined;
  });

  async function restart(json: boolean, terminal: boolean) {
    jest.useFakeTimers();
    Object.assign(process.stderr, { isTTY: terminal });
    const [out, err] = (["log", "error"] as const).map((name) => jest.spyOn(console, name).mockImplementation());
    const done = inTurn([{ service: "web", server: "web-0" } as StackHost], "restarting", json, async () => {
      await new Promise((resolve) => setTimeout(resolve, 20_000));
      return { report: reportOf(0, ""), details: {}, summary: "healthy" };
    });
    await jest.advanceTimersByTimeAsync(60_000);
    await done;
    return { stdout: out.mock.calls.flat(), stderr: err.mock.calls.flat() };
  }
  const PROGRESS = ["web-0: restarting...", "web-0: restarting, for 15s now..."];

  test("tells of its progress on standard error, until it ends", async () => {
    expect(await restart(false, false)).toEqual({ stdout: ["web-0: healthy"], stderr: PROGRESS });
  });

  test.each([
    [true, PROGRESS],
    [false, []],
  ])("with --json, does so only at a terminal: %s", async (terminal, expected) => {
    const { stdout, stderr } = await restart(true, terminal);
    expect(JSON.parse(stdout.join(""))).toEqual([{ service: "web", server: "web-0", status: "done" }]);
    expect(stderr).toEqual(expected);
  });
});
