// `croft adopt`: rebuilds a lost state from the config, the kit or secret store, and what exists.
import type { StdioOptions } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CroftError } from "../../components/core/errors";
import { ADOPTION, readFound } from "../../components/core/pulumi/adoption";
import { nameOf } from "../../components/core/stack";
import { newlyGenerated } from "../../components/secrets/state";
import { confirm } from "../ask";
import { announce } from "../progress";
import { exportStack, importStack, preview, pulumi, type Step } from "../stack";
import { printJson } from "../table";
import type { KitOptions } from "./kit";
import { isGenerated, isLasting, merge } from "./kit-contents";
import { kitPath, readKit, unseal } from "./kit-file";

export interface AdoptOptions extends KitOptions {
  identity?: string;
  generate?: boolean;
  yes?: boolean;
}

const listed = (items: readonly string[]): string => items.map((item) => `\n  ${item}`).join("");

const print = ({ json }: AdoptOptions, text: string): void => (json ? console.error(text) : console.log(text));

function stackName(given: string | undefined): string {
  const { ok, stdout, stderr } = pulumi(given, ["stack", "--show-name"]);
  if (ok) return stdout.trim().split("/").at(-1) ?? "";
  throw new CroftError(`${stderr}\n    fix: create the stack again, under its old name: pulumi stack init NAME`);
}

async function loadKit(options: AdoptOptions): Promise<void> {
  const { stack, kit: given, identity } = options;
  const name = stackName(stack);
  const file = kitPath(given, name);
  const kit = readKit(file);
  if (!kit && given !== undefined) throw new CroftError(`There is no file ${file}.`);
  if (!kit) return print(options, `There is no recovery kit at ${file}, so secrets can come only from a secret store.`);
  if (kit.stack !== name)
    throw new CroftError(`${file} is the kit of the stack "${kit.stack}", and this is "${name}".`);
  const contents = await unseal(kit, identity);
  let state = exportStack(stack, true);
  if (!state.deployment?.secrets_providers) {
    // A stack that has never run does not say how its secrets are encrypted.
    pulumi(stack, ["refresh", "--yes", "--skip-preview"]);
    state = exportStack(stack, true);
  }
  if (!state.deployment?.secrets_providers) throw new CroftError("The stack has no secrets provider. Give it one.");
  const resources = merge(state.deployment.resources ?? [], contents);
  const { ok, stderr } = importStack(stack, { ...state, deployment: { ...state.deployment, resources } });
  if (!ok) throw new CroftError(`Cannot put the kit's contents into the state: ${stderr}`);
  print(options, `Read the kit of ${kit.savedAt} into the state.`);
}

function up({ stack, json }: AdoptOptions, env: NodeJS.ProcessEnv): void {
  const stdio: StdioOptions = json ? ["inherit", process.stderr, "inherit"] : "inherit";
  if (pulumi(stack, ["up", "--yes", "--skip-preview"], { env, stdio }).ok) return;
  throw new CroftError("The adoption is not complete. Fix the cause, and run croft adopt again.");
}

/** Some things can be found only once others have been, such as what attaches a volume to a server. */
function search({ stack, json }: AdoptOptions, env: NodeJS.ProcessEnv, folder: string): Step[] {
  for (;;) {
    const before = readFound(folder).length;
    const steps = preview(stack, env);
    const count = readFound(folder).length;
    if (count === before) return steps;
    announce(`Found ${count} so far, and looking further`, json);
  }
}

/** The secrets, GUIDs and names that would be generated, as nothing from before `began` holds them. */
function toGenerate(steps: readonly Step[], began: string): string[] {
  return steps.flatMap(({ op, urn, oldState, newState }) => {
    if (!newState || !["create", "update"].includes(op)) return [];
    return op === "create" && isLasting(newState) ? [nameOf(urn)] : newlyGenerated(oldState, newState, began);
  });
}

/** The steps that would delete something outside the state. */
function destructive(steps: readonly Step[]): string[] {
  return steps.flatMap(({ op, urn, oldState, newState: resource = oldState }) => {
    const onlyInState = resource && (isGenerated(resource) || /^(pulumi:providers|croft):/.test(resource.type));
    return /^(delete|replace|import-replacement)$/.test(op) && !onlyInState ? [`${op} ${nameOf(urn)}`] : [];
  });
}

/** What Hetzner lacks, and would be made. */
function toCreate(steps: readonly Step[]): string[] {
  return steps
    .filter(({ op, newState }) => op === "create" && /^hcloud:(?!.*ServerNetwork)/.test(newState?.type ?? ""))
    .map(({ urn }) => nameOf(urn));
}

function refuseLosses(steps: readonly Step[], began: string, generate: boolean | undefined): void {
  const unsaved = toGenerate(steps, began);
  if (unsaved.length > 0 && !generate) {
    throw new CroftError(
      `These values are in neither a recovery kit nor the secret store, so nothing was adopted:${listed(unsaved)}\n` +
        "    fix: name the kit with --kit; if they were never deployed, or are lost for good, pass --generate",
    );
  }
  const deletions = destructive(steps);
  if (deletions.length === 0) return;
  throw new CroftError(
    `With the stack's existing state, an update would take these steps, so nothing was adopted:${listed(deletions)}\n` +
      "    fix: use the config that was last deployed, or adopt into a new, empty stack of this name",
  );
}

export async function adopt(options: AdoptOptions): Promise<void> {
  const { stack } = options;
  const began = new Date().toISOString();
  await loadKit(options);
  const folder = mkdtempSync(join(tmpdir(), "croft-adopt-"));
  let found: string[], missing: string[];
  try {
    const env = {
      ...process.env,
      [ADOPTION]: folder,
      // Kubernetes objects are found by applying them under their names.
      PULUMI_K8S_UPSERT_EXISTING_OBJECTS: "true",
      PULUMI_K8S_ENABLE_PATCH_FORCE: "true",
    };
    print(options, "Looking for the stack's resources...");
    const steps = search(options, env, folder);
    refuseLosses(steps, began, options.generate);
    [found, missing] = [readFound(folder).map(({ name, id }) => `${name} (${id})`), toCreate(steps)];
    if (found.length > 0) print(options, `Found at Hetzner:${listed(found.sort())}`);
    if (missing.length > 0) print(options, `Not found at Hetzner, and to be created:${listed(missing.sort())}`);
    const effect =
      "Buckets and Kubernetes objects are taken over by name, and hosts are brought in line with the config.";
    if (!options.yes) await confirm(effect, "adopt");
    up(options, env);
  } finally {
    rmSync(folder, { recursive: true });
  }

  // An import cannot read every setting. The rest are filled in by an update.
  announce("Comparing the config with the new state", options.json);
  const steps = preview(stack);
  const deletions = destructive(steps);
  if (deletions.length > 0) {
    const pending = `The config differs from what exists, so pulumi up would:${listed(deletions)}`;
    print(options, `The state is rebuilt. ${pending}`);
  } else {
    if (steps.some(({ op }) => !["same", "read"].includes(op))) up(options, process.env);
    print(options, "The state is rebuilt.");
  }
  if (options.json) printJson({ found, created: missing, pendingLosses: deletions });
}
