// What the loader needs to know of a zod schema: which keys it has, and what kind of value it wants.
import { z } from "zod";
import { type Marks, marksOf } from "../core/schema/parts";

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
  const { innerType } = schema._zod.def as { innerType?: z.core.$ZodType };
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

/** The form in which a word is matched, so that `web_pki`, `WebPki` and `webPki` are one. */
export const foldWord = (word: string): string => word.toLowerCase().replace(/[-_]/g, "");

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
