import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { isMap, isScalar } from "yaml";
import { SandboxError } from "../errors";
import { readIfPresent, writeFile } from "../files";
import { readYaml, syncStackConfig } from "./stack-config";

export function findProjectFile(folder: string): string | undefined {
  const file = ["yaml", "yml", "json"].map((type) => path.join(folder, `Pulumi.${type}`)).find(fs.existsSync);
  return file ?? (folder === path.dirname(folder) ? undefined : findProjectFile(path.dirname(folder)));
}

/** Whether the state is in the sandbox's own S3. */
function isShared(): boolean {
  const { PULUMI_BACKEND_URL: url, CROFT_SANDBOX_STATE_URL: shared } = process.env;
  return Boolean(shared) && url === shared;
}

/** For state in S3, every checkout gets the same folder, and so the same salt, as from a committed stack file. */
function backendFolder(): string {
  const url = process.env.PULUMI_BACKEND_URL ?? "";
  if (isShared()) return path.join(fs.realpathSync(process.env.CROFT_SANDBOX_DIR ?? ""), "pulumi", "shared");
  if (!url.startsWith("file:///")) {
    throw new SandboxError(
      `PULUMI_BACKEND_URL is "${url}", but the sandbox's pulumi keeps state only in a file:/// URL, or in its own S3.\n` +
        "    fix: export PULUMI_BACKEND_URL=$CROFT_SANDBOX_STATE_URL",
    );
  }
  return fs.realpathSync(fileURLToPath(url));
}

/**
 * A user's project, and its double beside the sandbox's state. The double has the same name and no program. Whatever
 * the CLI writes about a stack (salt, ciphertext, the selection) lands there, and never in the user's files.
 */
export class Project {
  readonly double: string;
  private readonly name: string;
  private readonly configDir: string;
  private readonly backend = backendFolder();

  constructor(
    private readonly cli: string,
    private readonly file: string,
  ) {
    const document = readYaml(file);
    const name = document.get("name");
    if (typeof name !== "string" || !/^(?!\.+$)[\w.-]+$/.test(name) || !isMap(document.contents)) {
      throw new SandboxError(`${file} needs a name of letters, digits, hyphens, underscores and periods.`);
    }
    this.name = name;
    this.configDir = path.resolve(path.dirname(file), String(document.get("stackConfigDir") ?? "."));
    this.double = path.join(this.backend, "projects", name);
    document.contents.items = document.contents.items.filter(
      ({ key }) => isScalar(key) && ["name", "runtime", "description", "config"].includes(String(key.value)),
    );
    writeFile(path.join(this.double, "Pulumi.yaml"), document.toString());
  }

  /** The stack that the CLI has on record as selected. Asking the CLI would slow every command. */
  selected(): string | undefined {
    const digest = createHash("sha1").update(path.join(this.double, "Pulumi.yaml")).digest("hex");
    const file = path.join(process.env.PULUMI_HOME ?? "", "workspaces", `${this.name}-${digest}-workspace.json`);
    const record = JSON.parse(readIfPresent(file) ?? "{}") as { stack?: string; stacks?: Record<string, string> };
    return Object.values(record.stacks ?? {})[0] || record.stack || undefined;
  }

  has(stack: string): boolean {
    if (isShared()) {
      const stacks = JSON.parse(this.stack("ls", "--json")) as { name: string }[];
      return stacks.some(({ name }) => path.basename(name) === path.basename(stack));
    }
    const state = path.join(this.backend, ".pulumi", "stacks", this.name, `${path.basename(stack)}.json`);
    return ["", ".gz", ".zst"].some((suffix) => fs.existsSync(state + suffix));
  }

  /** Runs a `pulumi stack` command in the double, and returns what it printed. */
  stack(...args: string[]): string {
    const { status, stdout, stderr, error } = spawnSync(this.cli, ["stack", ...args, "--non-interactive"], {
      cwd: this.double,
      encoding: "utf8",
    });
    if (status !== 0) throw new SandboxError(error?.message ?? stderr.trim());
    return stdout;
  }

  /** The sandbox's settings for a stack, with the plain values of the user's own file. */
  configFile(stack: string, source?: string): string {
    const base = `Pulumi.${path.basename(stack)}`;
    const copy = path.join(this.double, `${base}.yaml`);
    const own = source ?? path.join(this.configDir, base + path.extname(this.file));
    for (const key of syncStackConfig(this.name, own, copy)) {
      console.error(
        `croft sandbox: ${key} is encrypted for the real stack. Set it here with: pulumi config set --secret`,
      );
    }
    return copy;
  }
}
