// The rules that span the fields of one secret.
import type { Path, Problem } from "../core/errors";
import { dangling } from "../core/schema/suggest";
import type { KeySpec, SecretSpec, Settings } from "./fields";
import { dataKeysOf, KEY_OF_TYPE, type KeyPlan, keysOf, planKey, SETTINGS_OF, SIZES } from "./key-plans";
import { checkLogin } from "./login-rules";
import { DOCKER_CONFIG_KEY } from "./logins";
import { placeholdersOf, syntaxOf } from "./template";

const FORMAT_SETTINGS = [...new Set(Object.values(SETTINGS_OF).flat())];
const ROTATION_SETTINGS = ["age", "overlap", "revision", "renewBefore"] as const;

function checkKey(key: KeySpec, { recipe, policy }: KeyPlan, secret: SecretSpec, keyPath: Path): Problem[] {
  const problems: Problem[] = [];
  const add = (setting: keyof Settings, message: string, fix: string): void => {
    const inherited = key[setting] === undefined && secret[setting] !== undefined;
    problems.push({ path: inherited ? [setting] : [...keyPath, setting], message, fix });
  };
  const { format, algorithm, bits, validityHours } = recipe;
  for (const setting of FORMAT_SETTINGS) {
    if (key[setting] === undefined || SETTINGS_OF[format].includes(setting)) continue;
    add(setting, `has no effect on a key of format ${format}`, "remove it, or change the format");
  }
  for (const setting of policy.rotate ? [] : ROTATION_SETTINGS) {
    if (key[setting] !== undefined)
      add(setting, "has no effect on a key that never rotates", 'remove it, or "rotate: false"');
  }
  if (format === "alphabet" && recipe.alphabet === undefined)
    add("alphabet", "is required by the format", "list the characters");
  if (algorithm && bits !== undefined && !SIZES[algorithm].includes(bits)) {
    const sizes = SIZES[algorithm].toSorted((a, b) => a - b).join(", ");
    const fix = `${sizes ? "use one of those" : "remove it"}, or set the algorithm`;
    add("bits", `got ${bits}, but ${algorithm} keys have ${sizes || "one size"}`, fix);
  }
  if (validityHours !== undefined && !Number.isInteger(validityHours))
    add("validity", "must be whole hours", "write it like 90d or 12h");
  if (policy.age !== undefined && policy.age <= 0)
    add("renewBefore", "must be shorter than the validity", "shorten it");
  const required = KEY_OF_TYPE[secret.type ?? "Opaque"];
  if (required?.name === key.name && (required.format !== format || key.hidden)) {
    add("format", `must be ${required.format}, and not hidden, in a Secret of this type`, "remove the setting");
  }
  return problems;
}

export function checkSecret(secret: SecretSpec): Problem[] {
  const problems: Problem[] = [];
  const taken = new Set<string>();
  const add = (path: Path, message: string, fix: string): number => problems.push({ path, message, fix });
  const take = (name: string, path: Path): void => {
    if (taken.has(name)) add(path, `the key "${name}" is given twice`, "rename or remove one");
    taken.add(name);
  };

  const plans = keysOf(secret).map((key, index) => {
    const plan = planKey(key, secret);
    const path = index < (secret.keys?.length ?? 0) ? ["keys", index] : [];
    problems.push(...checkKey(key, plan, secret, path));
    for (const name of dataKeysOf(plan)) take(name, path);
    return plan;
  });
  for (const setting of FORMAT_SETTINGS) {
    if (secret[setting] === undefined || plans.some(({ recipe }) => SETTINGS_OF[recipe.format].includes(setting)))
      continue;
    add([setting], "has no effect on any of the secret's keys", "remove it, or set the type or format");
  }
  for (const setting of plans.some(({ policy }) => policy.rotate) ? [] : ROTATION_SETTINGS) {
    if (secret[setting] === undefined) continue;
    add([setting], "has no effect, as none of the secret's keys rotates", "remove it");
  }
  for (const section of ["static", "staticBase64"] as const) {
    for (const name of Object.keys(secret[section] ?? {})) take(name, [section, name]);
  }

  const binary = plans.filter(({ recipe }) => recipe.format === "bytes").flatMap(dataKeysOf);
  const known = [...taken];
  for (const [index, template] of (secret.templates ?? []).entries()) {
    const path = ["templates", index, syntaxOf(template)];
    for (const name of placeholdersOf(template)) {
      if (!known.includes(name)) problems.push(dangling(path, "key", name, known));
      if (binary.includes(name)) add(path, `"${name}" is raw bytes, not text`, "give it the format base64Bytes or hex");
    }
    take(template.name, ["templates", index, "name"]);
  }

  if (secret.registries) take(DOCKER_CONFIG_KEY, ["registries"]);
  const login = checkLogin(secret, plans);
  problems.push(...login);

  if (taken.size === 0 && login.length === 0)
    add(["keys"], "is required", "list the keys to generate, such as keys: [password]");
  if (secret.placeholders && !secret.adopt) add(["placeholders"], 'has no effect without "adopt: true"', "remove it");
  return problems;
}
