// A Secret that is annotated for GitLab's proposed secrets operator.
import { unknownKey } from "../../core/schema/suggest";
import { toBase64 } from "../../core/text";
import { PREFIX } from "../../secrets/annotations";
import { BASIC_AUTH, DOCKER_CONFIG, DOCKER_CONFIG_KEY, loginIn } from "../../secrets/logins";
import { truthOf } from "../fields";
import { entriesOf, fromPlain, type Node, textAt } from "../tree";
import type { Context, Document } from "./document";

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

interface SecretKeys {
  /** The keys to generate. */
  listed: string[];
  values: [key: string, value: { text?: Node; base64: Node }][];
  registries?: Node;
}

/** A Secret's keys. A `.dockerconfigjson` is taken apart, as a copy of it would keep the password through a rotation. */
function readLogin(document: Document, type: string, annotated: readonly string[]): SecretKeys {
  const values = document.secretValues();
  if (type !== BASIC_AUTH && type !== DOCKER_CONFIG) return { listed: [...annotated], values: [...values] };

  const listed = new Set(
    annotated.map((key) => (type === DOCKER_CONFIG && key === DOCKER_CONFIG_KEY ? "password" : key)),
  );
  const file = type === DOCKER_CONFIG ? values.get(DOCKER_CONFIG_KEY) : undefined;
  const login = loginIn(textAt(file?.text) ?? "");
  if (file && !login) {
    if (listed.has("password")) {
      const fix = "give each of its registries the same username and password, or use a Secret for each";
      document.refuse(file.base64, `${DOCKER_CONFIG_KEY} must hold one login for its password to be generated`, fix);
    }
    return { listed: [...listed], values: [...values] };
  }
  // With no password to generate, the file stays as it was written.
  if (login?.password && !listed.has("password")) return { listed: [...listed], values: [...values] };
  if (file && login) {
    const { at } = file.base64;
    values.delete(DOCKER_CONFIG_KEY);
    for (const key of ["username", "password"] as const) {
      if (!values.has(key))
        values.set(key, { text: fromPlain(login[key], at), base64: fromPlain(toBase64(login[key]), at) });
    }
  }
  if (!textAt(values.get("password")?.base64)) listed.add("password");
  return { listed: [...listed], values: [...values], registries: file && fromPlain(login?.registries, file.base64.at) };
}

export function isGenerated(document: Document): boolean {
  return entriesOf(document.get("metadata", "annotations")).some(([key]) => key.startsWith(PREFIX));
}

export function readGeneratedSecret(document: Document, context: Context): void {
  const annotation = (key: string): Node | undefined => document.get("metadata", "annotations", PREFIX + key);
  for (const [key, node] of entriesOf(document.get("metadata", "annotations"))) {
    if (!key.startsWith(PREFIX) || ANNOTATIONS.includes(key.slice(PREFIX.length))) continue;
    const { fix = "" } = unknownKey([], key.slice(PREFIX.length), ANNOTATIONS);
    document.refuse(node, `unknown annotation "${key}"`, fix);
  }
  if (truthOf(textAt(document.root, "immutable")))
    document.notice(document.get("immutable"), "immutable is ignored, because it would prevent rotation");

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
