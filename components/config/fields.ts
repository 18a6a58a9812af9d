// What the loader needs to know of a zod schema: which keys it has, and how to read a value as the kind that it wants.
import { homedir } from "node:os";
import path from "node:path";
import { z } from "zod";
import { type Marks, marksOf } from "../core/schema/parts";
import { foldWord } from "../core/schema/suggest";
import type { Scalar } from "./tree";

export interface Field {
  /** The schema's forms: one, or each branch of a union. None where anything goes. */
  forms: z.core.$ZodType[];
  marks: Marks;
}

const fields = new WeakMap<z.core.$ZodType, Field>();

function wrapped(schema: z.core.$ZodType): readonly z.core.$ZodType[] | undefined {
  const { inner } = marksOf(schema);
  if (inner) return [inner];
  if (schema instanceof z.ZodUnion) return schema.options;
  if (schema instanceof z.ZodPipe) return [schema.in];
  if (schema instanceof z.ZodLazy) return [schema.unwrap()];
  if (schema instanceof z.ZodUnknown) return [];
  const { innerType } = (schema as z.ZodType).def as { innerType?: z.core.$ZodType };
  return innerType && [innerType];
}

/** Looks through `optional`, `default`, `input` and unions. */
export function fieldOf(schema: z.core.$ZodType): Field {
  let field = fields.get(schema);
  if (!field) {
    const inner = wrapped(schema)?.map(fieldOf);
    field = {
      forms: inner?.flatMap(({ forms }) => forms) ?? [schema],
      marks: Object.assign({}, ...(inner ?? []).map(({ marks }) => marks), marksOf(schema)) as Marks,
    };
    fields.set(schema, field);
  }
  return field;
}

const ANYTHING: Field = { forms: [], marks: {} };

/** The words that an enum or a literal allows. */
export function wordsOf(form: z.core.$ZodType): unknown[] {
  return form instanceof z.ZodEnum ? form.options : form instanceof z.ZodLiteral ? [...form.values] : [];
}

/** An object's key for one that is written in camelCase or snake_case, or as an alias. */
export function canonicalKey(form: z.ZodObject, key: string): string | undefined {
  const { aliases = {} } = marksOf(form);
  const camel = key.replace(/_([a-z0-9])/g, (_, letter: string) => letter.toUpperCase());
  for (const spelling of [key, camel]) {
    if (Object.hasOwn(form.shape, spelling)) return spelling;
    if (Object.hasOwn(aliases, spelling)) return aliases[spelling];
  }
  return undefined;
}

/** The keys of an object whose own maps have this key, as `access` has `public`. */
export function parentsOf(form: z.ZodObject, key: string): string[] {
  const has = (inner: z.core.$ZodType): boolean => inner instanceof z.ZodObject && Boolean(canonicalKey(inner, key));
  return Object.keys(form.shape).filter((parent) => valueField(form, parent).forms.some(has));
}

/** The form for a map with these keys: the one of that `type`, else the one that knows most of them. */
export function mapForm(field: Field, keys: readonly string[], type?: string): z.ZodObject | z.ZodRecord | undefined {
  const objects = field.forms.filter((form) => form instanceof z.ZodObject);
  if (objects.length <= 1) return objects[0] ?? field.forms.find((form) => form instanceof z.ZodRecord);
  if (objects.every((form) => form.shape.type instanceof z.ZodLiteral)) {
    return objects.find((form) =>
      wordsOf(form.shape.type).some((word) => foldWord(String(word)) === foldWord(type ?? "")),
    );
  }
  const known = (form: z.ZodObject): number => keys.filter((key) => canonicalKey(form, key)).length;
  return objects.sort((a, b) => known(b) - known(a))[0];
}

/** The field of a list's items. */
export function itemField(field: Field): Field {
  const list = field.forms.find((form) => form instanceof z.ZodArray);
  return list ? fieldOf(list.element) : ANYTHING;
}

/** The field under one of a map's canonical keys. */
export function valueField(form: z.ZodObject | z.ZodRecord | undefined, key: string): Field {
  const schema = form instanceof z.ZodObject ? (form.shape[key] as z.ZodType | undefined) : form?.valueType;
  return schema ? fieldOf(schema) : ANYTHING;
}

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
  const wantsText = field.forms.some((form) => (form as z.ZodType).def.type === "string");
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
