// Runs OpenTofu with real Terraform providers, such as those that pulumi-random and pulumi-tls wrap.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import type { Props } from "../../sandbox/plugins/values";
import { findPrograms } from "../../sandbox/tools";

const VERSIONS = { random: "3.9.0", tls: "4.3.0", kubernetes: "3.1.0" };
type Versions = [name: string, version: string][];
const PLATFORM = `${process.platform}_${process.arch === "x64" ? "amd64" : process.arch}`;

interface Event {
  type: string;
  diagnostic?: { severity: string; summary: string; range?: { filename: string } };
  change?: { resource: { resource_name: string }; action: string };
}

interface Shown {
  values: { root_module: { resources: { name: string; values: Props }[] } };
}

/** The conda-forge package of a provider holds a mirror folder beside `bin`, and no program in it. */
function findTofu(versions: Versions): { tofu: string; mirrors: string[] } {
  const providers = versions.map(([name, version]) => [
    `../plugins/registry.terraform.io/hashicorp/${name}/${version}/${PLATFORM}/terraform-provider-${name}_v${version}`,
    `terraform-provider-${name}=${version}`,
  ]);
  const found: Record<string, string> = findPrograms({ tofu: "opentofu=1.11.5", ...Object.fromEntries(providers) });
  const { tofu = "", ...plugins } = found;
  return { tofu, mirrors: [...new Set(Object.values(plugins).map((file) => path.resolve(file, "../../../../../..")))] };
}

export function openTofu(folder: string, providers: (keyof typeof VERSIONS)[] = ["random", "tls"]) {
  const versions: Versions = providers.map((name) => [name, VERSIONS[name]]);
  const { tofu, mirrors } = findTofu(versions);
  const write = (file: string, text: string) => fs.writeFileSync(path.join(folder, file), text);
  const env = { PATH: process.env.PATH, HOME: folder, CHECKPOINT_DISABLE: "1", TF_CLI_CONFIG_FILE: "mirrors.tfrc" };
  const run = (...args: string[]) => spawnSync(tofu, args, { cwd: folder, env, encoding: "utf8", maxBuffer: 1 << 28 });

  const blocks = mirrors.map((mirror) => `filesystem_mirror { path = ${JSON.stringify(mirror)} }`);
  write("mirrors.tfrc", `provider_installation {\n${blocks.join("\n")}\n}\n`);
  const required = versions.map(([name, version]) => [
    name,
    { source: `registry.terraform.io/hashicorp/${name}`, version },
  ]);
  write("main.tf.json", JSON.stringify({ terraform: { required_providers: Object.fromEntries(required) } }));
  const init = run("init", "-no-color");
  if (init.status !== 0) throw new Error(`tofu init failed: ${init.error ?? init.stderr}`);

  /** Each resource has its own file, so an error's file names the resource. Those that fail are taken out. */
  function attempt(...args: string[]): { refused: string[]; events: Event[] } {
    const { stdout, stderr, status } = run(...args, "-json", "-refresh=false");
    const lines = stdout.split("\n").filter(Boolean);
    const events = lines.map((line): Event => JSON.parse(line));
    const errors = events.flatMap(({ diagnostic }) => (diagnostic?.severity === "error" ? [diagnostic] : []));
    const crashed = errors.some(({ range, summary }) => !range || /plugin|cancel/i.test(summary));
    if (crashed || (status !== 0 && errors.length === 0)) throw new Error(`tofu: ${JSON.stringify(errors)} ${stderr}`);
    const files = [...new Set(errors.map(({ range }) => range?.filename ?? ""))];
    for (const file of files) fs.rmSync(path.join(folder, file));
    return { refused: files.map((file) => path.basename(file, ".tf.json")), events };
  }

  return {
    run,
    write,
    declare: (name: string, type: string, values: Props) =>
      write(`${name}.tf.json`, JSON.stringify({ resource: { [type]: { [name]: values } } })),
    /** One error can hide others, so this plans until none is left. */
    plan() {
      const refused: string[] = [];
      for (;;) {
        const round = attempt("plan");
        refused.push(...round.refused);
        if (round.refused.length > 0) continue;
        const changes = round.events.flatMap(({ type, change }) =>
          type === "planned_change" && change ? [change] : [],
        );
        return { refused, actions: new Map(changes.map(({ resource, action }) => [resource.resource_name, action])) };
      }
    },
    apply() {
      const { refused } = attempt("apply", "-auto-approve");
      const { resources } = (JSON.parse(run("show", "-json").stdout) as Shown).values.root_module;
      return { refused, outputs: new Map(resources.map(({ name, values }) => [name, values])) };
    },
  };
}
