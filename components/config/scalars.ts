import { homedir } from "node:os";
import path from "node:path";
import { z } from "zod";
import { type Field, foldWord, wordsOf } from "./fields";
import type { Scalar } from "./tree";

const BOOLEANS = new Map([
  ...["true", "yes", "on"].map((word) => [word, true] as const),
  ...["false", "no", "off"].map((word) => [word, false] as const),
]);

export const truthOf = (text: string | undefined): boolean | undefined =>
  BOOLEANS.get(text?.trim().toLowerCase() ?? "");

/** Hetzner's GB has 1024³ bytes and its TB 1024 GB, so `16GB` and `16Gi` are one size. */
function gigabytesOf(text: string): number | undefined {
  const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?([gt])i?b?$/i.exec(text) ?? [];
  return amount === undefined ? undefined : Number(amount) * (unit.toLowerCase() === "t" ? 1024 : 1);
}

/**
 * Reads a scalar as the kind of value that its field wants, whatever YAML took it for: `1.10` stays text in a text
 * field, and `"8080"` is a number in a number field. What fits no form is left for the schema to refuse.
 */
export function coerce(value: Scalar["value"], typed: string, field: Field, folder: string): Scalar["value"] {
  const wants = (kind: new (...args: never[]) => object): boolean => field.forms.some((form) => form instanceof kind);
  const words = field.forms.flatMap(wordsOf);
  const wantsText = field.forms.some((form) => form._zod.def.type === "string");
  if (words.includes(value)) return value;
  if (typeof value === "number" && wants(z.ZodNumber)) return value;
  if (typeof value === "boolean" && wants(z.ZodBoolean)) return value;
  const truth = truthOf(typed);
  if (truth !== undefined && words.includes(truth)) return truth;
  if (wantsText)
    return field.marks.path && typed ? path.resolve(folder, typed.replace(/^~(?=\/|$)/, homedir())) : typed;

  const word = typed.trim();
  const matching = words.find((allowed) => foldWord(String(allowed)) === foldWord(word));
  if (matching !== undefined) return matching as string | number | boolean;
  if (wants(z.ZodNumber) && /^[-+]?\d+(\.\d+)?$/.test(word)) return Number(word);
  if (field.marks.gigabytes) return gigabytesOf(word) ?? value;
  return truth !== undefined && wants(z.ZodBoolean) ? truth : value;
}
