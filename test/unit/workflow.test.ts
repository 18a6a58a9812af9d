import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { parse } from "yaml";
import { isTooOld } from "../../components/core/pulumi/cli-version";
import { findPrograms } from "../../sandbox/tools";
import { checkout } from "../support/exec";

const file = path.join(checkout, "examples/github-workflow.yml");

test("the sample workflow passes actionlint", () => {
  const { actionlint } = findPrograms({ actionlint: "actionlint=1.7.12" });
  expect(spawnSync(actionlint, [file], { encoding: "utf8" })).toMatchObject({ status: 0, stdout: "", stderr: "" });
});

test("every job installs the same exact version of the CLI, which is fit for real stacks", () => {
  const { env, jobs } = parse(fs.readFileSync(file, "utf8"));
  const steps = Object.values<{ steps: { uses?: string }[] }>(jobs).flatMap((job) => job.steps);
  const pinned = { with: { "pulumi-version": "${{ env.CLI_VERSION }}" } };
  expect(steps.filter(({ uses }) => uses?.startsWith("pulumi/"))).toMatchObject([pinned, pinned]);
  expect(env.CLI_VERSION).toMatch(/^\d+\.\d+\.\d+$/);
  expect(isTooOld(env.CLI_VERSION)).toBe(false);
});

test("it changes the stack in one job, which is never cancelled, and sets the tag only to deploy", () => {
  const text = fs.readFileSync(file, "utf8");
  const { update, ...others } = parse(text).jobs;
  expect(JSON.stringify(others)).not.toMatch(/pulumi up|croft repair/);
  expect(update.concurrency).toEqual({ group: "stack-prod", "cancel-in-progress": false });
  const ups = update.steps.filter(({ run }: { run?: string }) => run?.includes("pulumi up"));
  expect(ups).toMatchObject([{ if: "github.event_name == 'push'" }, { if: "github.event_name == 'schedule'" }]);
  expect(text.match(/^ +WEB_TAG:/gm)).toHaveLength(1);
  expect(update.steps.filter(({ env }: { env?: object }) => env && "WEB_TAG" in env)).toMatchObject([
    { if: "github.event_name == 'push'" },
  ]);
});
