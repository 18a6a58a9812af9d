// Files in other projects' formats: fixtures of our own, and those projects' real ones where a variable names them.
import fs from "node:fs";
import path from "node:path";
import { checkout } from "./exec";

const VARIABLE = "CROFT_TEST_SAMPLES";

export const fixture = (...names: string[]) => path.join(checkout, "test/fixtures", ...names);

/** The path of another project's file. It throws where that is missing. */
export function sample(...names: string[]): string {
  const file = path.resolve(checkout, process.env[VARIABLE] ?? "", ...names);
  if (!fs.existsSync(file)) throw new Error(`${VARIABLE} is ${process.env[VARIABLE]}, but there is no ${file}.`);
  return file;
}

/** Skipped only where the variable is not set. */
export const testWithSamples = (name: string, run: () => unknown) =>
  (process.env[VARIABLE] ? test : test.skip)(`${name} (needs ${VARIABLE})`, run as jest.ProvidesCallback);

const UPSTREAM = "CROFT_TEST_SECURECODEBOX";

export const hasUpstream = Boolean(process.env[UPSTREAM]);

/** A path in a checkout of secureCodeBox 5.8.0. docs/testing.md says how to prepare one. */
export const upstream = (...names: string[]) => path.resolve(checkout, process.env[UPSTREAM] ?? "", ...names);

export const testWithUpstream = (name: string, run: () => unknown) =>
  (hasUpstream ? test : test.skip)(`${name} (needs ${UPSTREAM})`, run as jest.ProvidesCallback);
