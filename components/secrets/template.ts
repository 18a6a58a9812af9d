import { CroftError } from "../core/errors";
import { percentEncode } from "../core/text";
import { mapLeaves } from "../core/values";
import type { Template } from "./fields";

const PLACEHOLDER = /\{\{\s*([\w.-]+)\s*\}\}/g;

export const syntaxOf = (template: Template): "url" | "json" | "yaml" | "text" =>
  (["url", "json", "yaml"] as const).find((syntax) => template[syntax] !== undefined) ?? "text";

/** The keys that a template names, as far as its text is known. */
export function placeholdersOf(template: Template): string[] {
  const keys = new Set<string>();
  mapLeaves(template[syntaxOf(template)], (leaf) => {
    if (typeof leaf === "string") for (const [, key = ""] of leaf.matchAll(PLACEHOLDER)) keys.add(key);
  });
  return [...keys];
}

/** Fills in a template. JSON and YAML are filled in as data and then written out, so no value can break their syntax. */
export function render(template: Template, values: Readonly<Record<string, string | undefined>>): string {
  const syntax = syntaxOf(template);
  const valueOf = (_placeholder: string, key: string): string => {
    const value = Object.hasOwn(values, key) ? values[key] : undefined;
    if (value !== undefined) return syntax === "url" ? percentEncode(value) : value;
    throw new CroftError(`The template "${template.name}" names "${key}", which has no value.`);
  };
  const fill = (leaf: unknown): unknown => (typeof leaf === "string" ? leaf.replace(PLACEHOLDER, valueOf) : leaf);
  const filled = mapLeaves(template[syntax], fill);
  if (syntax === "json") return JSON.stringify(filled);
  if (syntax !== "yaml") return String(filled);
  const { stringify } = require("yaml") as typeof import("yaml");
  // Quoted throughout, as YAML 1.1 readers take `no` for false and `1e3` for a number.
  const yaml = stringify(filled, {
    defaultStringType: "QUOTE_DOUBLE",
    defaultKeyType: "PLAIN",
    version: "1.1",
    doubleQuotedAsJSON: true,
    lineWidth: 0,
    aliasDuplicateObjects: false,
  });
  // JSON's escapes leave these bare, and YAML readers refuse them or take them for line breaks.
  return yaml.replace(
    /[\x7f-\x9f\u2028\u2029\ufffe\uffff]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
