// The rules that span a config's secrets.
import { type Path, type Problem, under } from "../core/errors";
import { entryKey } from "../core/names";
import { SecretText } from "../core/schema/deferred";
import { dangling, duplicates, needsNamespace } from "../core/schema/suggest";
import { mapLeaves } from "../core/values";
import { authorityOf, issuersOf, valueKeysOf } from "./key-plans";
import type { SecretEntry } from "./schema";

interface Config {
  namespace?: string;
  secrets: readonly SecretEntry[];
}

/** Splits `${secret:NAME/KEY}` into what the platform holds the secret under, and its key. */
export function splitSecretPath(path: string): { secret: string; key: string } {
  const at = path.lastIndexOf("/");
  return at < 0 ? { secret: path, key: "" } : { secret: path.slice(0, at), key: path.slice(at + 1) };
}

/** Every `${secret:...}` in a part of a config. */
export function secretReferences(value: unknown): { secret: string; key: string; path: Path }[] {
  const found: ReturnType<typeof secretReferences> = [];
  mapLeaves(value, (leaf, path) => {
    if (!(leaf instanceof SecretText)) return;
    for (const part of leaf.parts) if (typeof part !== "string") found.push({ ...splitSecretPath(part.secret), path });
  });
  return found;
}

export function checkNeedsCluster({ adopt, namespace }: { adopt?: boolean; namespace?: unknown }): Problem[] {
  return adopt && namespace === undefined ? [needsNamespace(["adopt"], "taking over a Secret needs")] : [];
}

export function checkSecrets(config: Config): Problem[] {
  const keyOf = (entry: { name: string; namespace?: string }): string => entryKey(entry, config.namespace);
  const secrets = new Map(config.secrets.map((entry) => [keyOf(entry), entry]));
  const needs = (entry: SecretEntry): string[] => [
    ...issuersOf(entry).map((name) => keyOf({ ...entry, name })),
    ...secretReferences(entry).map(({ secret }) => secret),
  ];
  const needsItself = (entry: SecretEntry): boolean => {
    const reached = new Set(needs(entry));
    for (const key of reached)
      for (const next of secrets.has(key) ? needs(secrets.get(key) as SecretEntry) : []) reached.add(next);
    return reached.has(keyOf(entry));
  };

  const checkEntry = (entry: SecretEntry): Problem[] => {
    const problems = checkNeedsCluster({ ...entry, namespace: entry.namespace ?? config.namespace });
    for (const name of issuersOf(entry)) {
      const issuer = secrets.get(keyOf({ ...entry, name }));
      const neighbours = (): string[] =>
        config.secrets
          .filter((other) => keyOf({ ...other, name }) === keyOf({ ...entry, name }))
          .map((other) => other.name);
      if (!issuer) problems.push(dangling(["issuer"], "secret", name, neighbours()));
      else if (!authorityOf(issuer))
        problems.push({ path: ["issuer"], message: `"${name}" holds no CA`, fix: 'give it "isCa: true"' });
    }
    if (needsItself(entry)) {
      problems.push({
        path: [],
        message: `"${entry.name}" needs its own value`,
        fix: "remove the circular reference; within one secret, use templates",
      });
    }
    return problems;
  };

  const missingKeys = secretReferences(config).flatMap(({ secret, key, path }) => {
    const entry = secrets.get(secret);
    const known = entry ? valueKeysOf(entry) : [key];
    return known.includes(key) ? [] : [dangling(path, `key of "${secret}"`, key, known)];
  });
  return [
    ...duplicates(["secrets"], "secret", config.secrets, keyOf),
    ...config.secrets.flatMap((entry, index) => under(["secrets", index], checkEntry(entry))),
    ...missingKeys,
  ];
}
