// The parts that every domain's schema is made of. Schemas fill in defaults but never reshape: a config is validated
// when it is loaded and again by each component, so a schema must accept its own output.
import type { Input } from "@pulumi/pulumi";
import { z } from "zod";
import { parseDuration } from "../duration";
import type { Problem } from "../errors";
import { Deferred } from "./deferred";
import { isHttpUrl } from "./patterns";

/** What the config loader needs to know of a field, beyond its zod type. */
export interface Marks {
  /** Set by `input()`: the schema of the value once it is known. */
  inner?: z.ZodType;
  /** Masked wherever a config is printed, and never quoted in an error. */
  secret?: boolean;
  /** A path, which a config file gives relative to itself. */
  path?: boolean;
  /** A number of GB, which a config file may write with a unit. */
  gigabytes?: boolean;
  /** An environment replaces this value whole, where a map or a list of named entries would merge. */
  replace?: boolean;
  /** Other names of an object's keys, each with the key that it stands for. */
  aliases?: Readonly<Record<string, string>>;
}

/** A schema that is refined or described keeps the marks of the one that it was made from. */
const marks = z.registry<object>();

export const marksOf = (schema: z.core.$ZodType): Marks => marks.get(schema) ?? {};

/** Flags a field's issues, so that no message repeats its value. */
function hideValue<S extends z.ZodType>(schema: S): S {
  const flag = (issue: object): unknown => Object.assign(issue, { secret: true });
  return schema.superRefine((_, { issues }) => issues.forEach(flag), { when: () => true });
}

/** A copy of the schema with more marks. */
export function mark<S extends z.ZodType>(schema: S, added: Marks): S {
  const copy = added.secret ? hideValue(schema) : schema.clone();
  marks.add(copy, { ...marksOf(schema), ...added });
  return copy;
}

/** A map with fixed keys. An unknown key is an error with a suggestion. `example` is the fix for a value that is no map. */
export function object<Shape extends z.core.$ZodLooseShape>(
  shape: Shape,
  example?: `write ${string}`,
): z.ZodObject<z.core.util.Writeable<Shape>, z.core.$strict> {
  // The message carries the known keys to `issues.ts`, as an issue does not name its schema.
  const known = Object.keys(shape).join(" ");
  return z.strictObject(shape, { error: (issue) => (issue.code === "unrecognized_keys" ? known : example) });
}

/** A field that also takes an output, a promise or `${secret:path}`. Those are validated once they are known. */
export function input<S extends z.ZodType>(inner: S): z.ZodType<Input<z.output<S>>, Input<z.input<S>>> {
  const field = z.unknown().transform((value, context) => {
    if (value instanceof Deferred) return value.expecting(inner);
    const result = inner.safeParse(value, { reportInput: true });
    if (result.success) return result.data;
    for (const issue of result.error.issues) context.issues.push(issue as z.core.$ZodRawIssue);
    return z.NEVER;
  });
  return mark(field, { inner }) as unknown as z.ZodType<Input<z.output<S>>, Input<z.input<S>>>;
}

/** Text that must pass a test. `rule` starts with "must". */
export function textWhere(test: RegExp | ((text: string) => boolean), rule: string, fix: string): z.ZodString {
  const passes = test instanceof RegExp ? (value: string): boolean => test.test(value) : test;
  return z.string().refine(passes, { error: rule, params: { fix } });
}

/** What is wrong with a text. */
export interface Fault {
  /** It starts with "must". */
  rule: string;
  fix: string;
  /** A better fix that repeats the value, and so is not shown for one that may be a secret. */
  exactFix?: string;
}

/** Text in which `faultOf` finds nothing wrong. */
export function textWithout(faultOf: (text: string) => Fault | undefined): z.ZodString {
  return z.string().superRefine((value, context) => {
    const fault = faultOf(value);
    if (fault) context.addIssue({ code: "custom", message: fault.rule, params: fault });
  });
}

/** Adds rules that span an object's fields. In them, an `input()` field may hold a value that is not yet known. */
export function checked<S extends z.ZodType>(schema: S, check: (value: z.output<S>) => readonly Problem[]): S {
  return schema.superRefine(
    (value, context) => {
      for (const { path, message, fix, missing } of check(value)) {
        context.addIssue({ code: "custom", path: [...path], message, params: { fix, missing } });
      }
    },
    { when: ({ issues }) => issues.length === 0 },
  );
}

/** The problem, if any, with giving more than one of these keys, or none where one is required. */
export function exclusive(value: object, keys: readonly string[], required: boolean = false): Problem[] {
  const given = keys.filter((key) => (value as Record<string, unknown>)[key] !== undefined);
  const [first, second] = given;
  if (second)
    return [{ path: [second], message: `cannot be used together with "${first}"`, fix: "remove one of the two" }];
  if (first || !required) return [];
  return [{ path: [], message: `needs one of: ${keys.join(", ")}`, fix: "add one of them" }];
}

export const text: z.ZodString = z.string().min(1);

/** A password, key or token. Components keep it as a Pulumi secret. */
export const secretText: z.ZodType<Input<string>, Input<string>> = mark(input(text), { secret: true });

export const httpUrl: z.ZodString = textWhere(
  isHttpUrl,
  "must be an http or https URL",
  "paste the whole URL, with no spaces",
);

/** That of a webhook or a monitor, which anyone who knows it can use. */
export const secretUrl: z.ZodType<Input<string>, Input<string>> = mark(input(httpUrl), { secret: true });

/** Any text, of which each new one rotates a key. */
export const keyRevision = z.union([text, z.number()]);

/** A file or folder. In a config file it is relative to that file, and in a program to the working directory. */
export const filePath: z.ZodString = mark(text, { path: true });

/** The name of an entry: a DNS label. */
export const name: z.ZodString = textWhere(
  /^(?=.{1,63}$)[a-z0-9]([a-z0-9-]*[a-z0-9])?$/,
  "must be at most 63 lower-case letters, digits and hyphens, with no hyphen at either end",
  "use a name such as my-app",
);

/** A DNS name, which is also what most Kubernetes objects may be called. */
export const dnsName: z.ZodString = textWhere(
  /^(?=.{1,253}$)[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$/,
  "must be lower-case letters, digits and hyphens, in parts joined by dots",
  "use a name such as my-app or app.example.org",
);

export const duration: z.ZodString = textWhere(
  (value) => parseDuration(value) !== undefined,
  "must be a duration from 1s to 100y, with a unit of s, m, h, d, w or y",
  "write it like 30s, 90 minutes, 720h or 30d",
);

/** A whole number of some unit, which its errors name. */
export function amountOf(unit: string, least: number, most?: number): z.ZodNumber {
  const range = most === undefined ? `${least} or more` : `from ${least} to ${most}`;
  const error = `write it as a whole number of ${unit}, ${range}`;
  const amount = z.number({ error }).int({ error }).min(least, { error });
  return most === undefined ? amount : amount.max(most, { error });
}

export const port: z.ZodNumber = z.number().int().min(1).max(65535);

const metadataKey = textWhere(
  /^([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?\/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/,
  "must be at most 63 letters, digits, dots, hyphens and underscores, after an optional domain and slash",
  "use a key such as team or example.org/team",
);
const labelValue = textWhere(
  /^([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?$/,
  "must be at most 63 letters, digits, dots, hyphens and underscores, with a letter or digit at each end",
  "shorten it, or use an annotation",
);

/** Labels, by the rules that Kubernetes and Hetzner share. */
export const labels = z.record(metadataKey, input(labelValue));
export const annotations = z.record(metadataKey, input(z.string()));

/** A piece of another system's object, such as a pod's affinity, which Croft passes on untouched. */
export const fragment = z.record(z.string(), z.unknown());

/** The arguments that give a component its scope. `Platform` sets them. */
export const scopeShape = {
  /**
   * The platform's name, used in names and labels.
   * @default the Pulumi project's name
   */
  cloud: name.optional(),
  /**
   * The environment's name, used in names and labels.
   * @default the Pulumi stack's name
   */
  environment: name.optional(),
};

/** Where a component's Kubernetes objects go, and what they carry. */
export const metadataShape = {
  /**
   * The Kubernetes namespace. In a config file, it defaults to the top-level `namespace`. Without a namespace, Croft
   * creates nothing in a cluster.
   */
  namespace: input(name).optional(),
  /** Labels for the Kubernetes objects. */
  labels: labels.optional(),
  /** Annotations for the Kubernetes objects. */
  annotations: annotations.optional(),
};

/** PEM text that holds at least one certificate. */
export const certificatePem: z.ZodString = textWhere(
  /-----BEGIN CERTIFICATE-----[\s\w+/=]+-----END CERTIFICATE-----/,
  "must be a certificate in PEM form",
  "give the text from -----BEGIN CERTIFICATE----- on, or read it with ${file:ca.pem}",
);
