// What the API server and a registry demand of a Secret that holds a login.
import type { Path, Problem } from "../core/errors";
import { fromBase64 } from "../core/text";
import type { SecretSpec } from "./fields";
import { dataKeysOf, givenKeysOf, type KeyPlan } from "./key-plans";
import { BASIC_AUTH, DOCKER_CONFIG, DOCKER_CONFIG_KEY, entriesIn } from "./logins";

function checkOwnFile({ static: texts, staticBase64, templates = [] }: SecretSpec): Problem[] {
  const encoded = staticBase64?.[DOCKER_CONFIG_KEY];
  const text = typeof encoded === "string" ? fromBase64(encoded) : texts?.[DOCKER_CONFIG_KEY];
  if (typeof text === "string" && !entriesIn(text)) {
    const path = [encoded === undefined ? "static" : "staticBase64", DOCKER_CONFIG_KEY];
    const fix = 'write it like {"auths": {"HOST": {"auth": "..."}}}';
    return [{ path, message: "is not the JSON of a Docker config", fix }];
  }
  const index = templates.findIndex(({ name, url, yaml }) => name === DOCKER_CONFIG_KEY && (url ?? yaml) !== undefined);
  return index < 0 ? [] : [{ path: ["templates", index], message: "must produce JSON", fix: "use a json template" }];
}

function checkDerivedFile(secret: SecretSpec, plans: readonly KeyPlan[]): Problem[] {
  const known = [...plans.flatMap(dataKeysOf), ...givenKeysOf(secret)];
  const { username } = secret.static ?? {};
  const problems: Problem[] = [];
  const add = (path: Path, message: string, fix: string): number => problems.push({ path, message, fix });
  for (const key of ["username", "password"].filter((key) => !known.includes(key))) {
    add(["registries"], `needs the key "${key}" to log in with`, `add it, as in static: { ${key}: ... }`);
  }
  if (typeof username === "string" && !/^[^:]+$/.test(username)) {
    add(["static", "username"], "must not be empty or have a colon", "give the registry's user name");
  }
  if (plans.some(({ name, recipe }) => /^(username|password)$/.test(name) && recipe.format === "bytes")) {
    add(["registries"], "needs a login that is text, not raw bytes", "use the format base64url or hex");
  }
  return problems;
}

export function checkLogin(secret: SecretSpec, plans: readonly KeyPlan[]): Problem[] {
  const { type, registries } = secret;
  if (registries && type !== DOCKER_CONFIG) {
    return [
      { path: ["registries"], message: "has no effect on a Secret of this type", fix: `set type: ${DOCKER_CONFIG}` },
    ];
  }
  if (type === BASIC_AUTH) {
    const visible = [...plans.filter(({ hidden }) => !hidden).flatMap(dataKeysOf), ...givenKeysOf(secret)];
    if (visible.includes("username") || visible.includes("password")) return [];
    return [
      { path: ["type"], message: 'needs the key "username" or "password", and it must not be hidden', fix: "add one" },
    ];
  }
  if (type !== DOCKER_CONFIG) return [];
  if (registries) return checkDerivedFile(secret, plans);
  if (givenKeysOf(secret).includes(DOCKER_CONFIG_KEY)) return checkOwnFile(secret);
  const fix = `list their hosts, such as [registry.example.org], or give ${DOCKER_CONFIG_KEY} under static or templates`;
  return [{ path: ["registries"], message: "is required in a Secret of this type", fix, missing: "registries" }];
}
