// Config files for tests that need no sandbox.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { loadConfig, type LoadOptions } from "../../components/config/load";
import { type Problem, ValidationError } from "../../components/core/errors";

const folders: string[] = [];
afterAll(() => folders.forEach((folder) => fs.rmSync(folder, { recursive: true })));

/** Writes cloud.yaml and any other files to a new folder, and returns the path of cloud.yaml. */
export function writeConfig(config: string | Buffer, others: Record<string, string> = {}): string {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "croft-config-"));
  folders.push(folder);
  for (const [name, text] of Object.entries({ "cloud.yaml": config, ...others }))
    fs.writeFileSync(path.join(folder, name), text);
  return path.join(folder, "cloud.yaml");
}

type Options = LoadOptions & { files?: Record<string, string> };

export const load = (config: string | Buffer, { files, ...options }: Options = {}) =>
  loadConfig(writeConfig(config, files), { variables: {}, ...options });

/** The mistakes in a config, each with its line. */
export function mistakes(config: string, options?: Options): (Problem & { line?: number })[] {
  try {
    load(config, options);
  } catch (error) {
    if (error instanceof ValidationError)
      return error.problems.map((problem) => ({ ...problem, line: problem.location?.line }));
    throw error;
  }
  return [];
}
