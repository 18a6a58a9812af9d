import { isDeepStrictEqual } from "node:util";
import { type Document, isMap, isScalar, parseDocument, visit, YAMLMap } from "yaml";
import { SandboxError } from "../errors";
import { readIfPresent, writeFile } from "../files";

/** Reads every scalar as text, so that writing it back cannot turn `010` or `1.10` into something else. */
export function readYaml(file: string): Document {
  const document = parseDocument(readIfPresent(file) ?? "", { schema: "failsafe" });
  if (document.errors[0]) throw new SandboxError(`${file}: ${document.errors[0].message}`);
  return document;
}

interface Setting {
  node: unknown;
  value: unknown;
}

function settingsOf(document: Document, project: string): Map<string, Setting> {
  // Settings move between files, where their anchors may not follow.
  visit(document, { Alias: (_, alias) => alias.resolve(document)?.clone() as YAMLMap | undefined });
  const config = document.get("config");
  const values = (document.toJS() as { config?: Record<string, unknown> } | null)?.config;
  return new Map(
    (isMap(config) ? config.items : []).map(({ key, value: node }) => {
      const name = String(isScalar(key) ? key.value : key);
      return [name.includes(":") ? name : `${project}:${name}`, { node, value: values?.[name] }];
    }),
  );
}

function holdsCiphertext(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return Object.keys(value).join() === "secure" || Object.values(value).some(holdsCiphertext);
}

/**
 * Brings the sandbox's copy of a stack's settings up to date with the project's own file, which is only ever read.
 * What was set or removed inside the sandbox wins. Returns the keys left out because they are encrypted for real.
 */
export function syncStackConfig(project: string, source: string, copy: string): string[] {
  const document = readYaml(copy);
  const salt = document.get("encryptionsalt");
  const baseFile = `${copy}.base`;
  const last = JSON.parse(readIfPresent(baseFile) ?? "{}") as { salt?: unknown; values?: Record<string, unknown> };
  // Another salt means that the stack was made anew since then.
  const base = new Map(Object.entries((last.salt === salt && last.values) || {}));

  const all = [...settingsOf(readYaml(source), project)];
  const plain = all.filter(([, { value }]) => !holdsCiphertext(value));
  const merged = new Map(plain);
  const current = settingsOf(document, project);
  for (const key of base.keys()) if (!current.has(key)) merged.delete(key);
  for (const [key, setting] of current) if (!isDeepStrictEqual(setting.value, base.get(key))) merged.set(key, setting);

  const config = new YAMLMap();
  for (const [key, { node }] of merged) config.set(key, node);
  if (document.contents === null || isScalar(document.contents)) document.contents = new YAMLMap();
  document.set("config", config);
  writeFile(copy, document.toString());
  const values = Object.fromEntries(plain.map(([key, { value }]) => [key, value]));
  writeFile(baseFile, JSON.stringify({ salt, values }));
  return all.filter(([key, { value }]) => holdsCiphertext(value) && !merged.has(key)).map(([key]) => key);
}
