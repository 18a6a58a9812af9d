// A Secret that is annotated for GitLab's proposed secrets operator.
import { unknownKey } from "../../core/schema/suggest";
import { PREFIX } from "../../secrets/annotations";
import { truthOf } from "../scalars";
import { entriesOf, fromPlain, type Node, textAt } from "../tree";
import type { Context, Document } from "./document";
import { readLogin } from "./secret-login";

const ANNOTATIONS = [
  "touch",
  "keys",
  "age",
  "length",
  "format",
  "status",
  "generated-at",
  "regenerated-at",
  "regenerated-times",
];

/** What a type's own key fills. For these types `format` is the algorithm, and `length` the key's size. */
const KEYS_OF_TYPE = new Map([
  ["kubernetes.io/ssh-auth", ["ssh-privatekey", "ssh-publickey"]],
  ["kubernetes.io/tls", ["tls.key", "tls.crt", "ca.crt"]],
]);

/** What tools add to an object that they export. `kubectl`'s annotation holds the values. */
const TOOLS = /^(generator\.secrets\.gitlab\.com|kubectl\.kubernetes\.io|pulumi\.com|croft)\//;

export function isGenerated(document: Document): boolean {
  return entriesOf(document.get("metadata", "annotations")).some(([key]) => key.startsWith(PREFIX));
}

export function readGeneratedSecret(document: Document, context: Context): void {
  const annotation = (key: string): Node | undefined => document.get("metadata", "annotations", PREFIX + key);
  for (const [key, node] of entriesOf(document.get("metadata", "annotations"))) {
    if (!key.startsWith(PREFIX) || ANNOTATIONS.includes(key.slice(PREFIX.length))) continue;
    document.refuse(
      node,
      `unknown annotation "${key}"`,
      unknownKey([], key.slice(PREFIX.length), ANNOTATIONS).fix ?? "",
    );
  }
  if (truthOf(textAt(document.root, "immutable")))
    document.notice(document.get("immutable"), "immutable is not used, as it would stop rotation");

  const type = textAt(document.root, "type")?.trim().toLowerCase() ?? "";
  const ofType = KEYS_OF_TYPE.get(type);
  const annotated = (textAt(annotation("keys")) ?? "")
    .split(",")
    .map((key) => key.trim())
    .filter(Boolean);
  const { listed, values, registries } = readLogin(document, type, annotated);
  const generated = new Set([...listed, ...(ofType ?? [])]);
  const given = values.filter(([key]) => !generated.has(key));
  const section = (entries: readonly (readonly [string, Node | undefined])[]): object | undefined =>
    entries.length > 0 ? Object.fromEntries(entries) : undefined;
  // Without a status nothing was generated yet, and what stands under a generated key is a placeholder.
  const kept = annotation("status") ? values.filter(([key, { base64 }]) => generated.has(key) && textAt(base64)) : [];
  const keys = listed.filter((key) => !ofType?.includes(key));
  const length = annotation("length");

  context.add(
    "secrets",
    document.entry({
      type: document.get("type"),
      registries,
      keys: keys.length > 0 ? fromPlain(keys, (annotation("keys") ?? document.root).at) : undefined,
      touch: annotation("touch"),
      age: annotation("age"),
      ...(ofType
        ? {
            algorithm: annotation("format") ?? (Number(textAt(length)) > 521 ? "rsa" : length && "ecdsa"),
            bits: length,
          }
        : { format: annotation("format"), length }),
      static: section(given.filter(([, { text }]) => text).map(([key, { text }]) => [key, text])),
      staticBase64: section(given.filter(([, { text }]) => !text).map(([key, { base64 }]) => [key, base64])),
      initial:
        kept.length === 0
          ? undefined
          : {
              data: section(kept.map(([key, { base64 }]) => [key, base64])),
              generatedAt: annotation("generated-at"),
              regeneratedAt: annotation("regenerated-at"),
              regeneratedTimes: annotation("regenerated-times"),
            },
      labels: document.metadata("labels", TOOLS),
      annotations: document.metadata("annotations", TOOLS),
    }),
  );
}
