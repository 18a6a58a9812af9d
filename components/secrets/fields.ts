// The fields of a secret. `schema.ts` adds the rules that span them.
import { isIP } from "node:net";
import { z } from "zod";
import { hostNameFault } from "../core/schema/domain-name";
import {
  amountOf,
  certificatePem,
  checked,
  dnsName,
  duration,
  exclusive,
  input,
  mark,
  metadataShape,
  object,
  scopeShape,
  secretText,
  text,
  textWhere,
  textWithout,
} from "../core/schema/parts";
import { isBase64 } from "../core/text";
import { BASIC_AUTH, DOCKER_CONFIG } from "./logins";

const keyName = textWhere(
  /^(?!\.$|\.\.)[\w.-]{1,200}$/,
  "must be letters, digits, dots, hyphens and underscores",
  "use a name such as password or API_KEY",
);
const value = mark(input(z.string()), { secret: true });
// The message does not start with "must", which would have it repeat the value.
const base64Value = mark(
  input(
    z
      .string()
      .refine(isBase64, { error: "the value must be base64", params: { fix: "encode it, with no line breaks" } }),
  ),
  { secret: true },
);
const timestamp = textWhere(
  (given) => /^\d{4}-\d\d-\d\dT/.test(given) && !Number.isNaN(Date.parse(given)),
  "must be a time in RFC 3339 form",
  "write it like 2026-01-31T14:07:47Z",
);

const certifiedName = textWithout((given) => {
  const [, wildcard = "", host = ""] = /^(\*\.)?(.*)$/s.exec(given) ?? [];
  const fault = hostNameFault(host);
  return (
    fault && {
      rule: `must be a host name: it ${fault.rule}`,
      fix: "write it like *.example.org, and put addresses in ipAddresses",
      exactFix: fault.exactFix?.replace(" ", ` ${wildcard}`),
    }
  );
});

/** The kubelet also matches a path's start, and `*` within a label. Docker Hub goes by a URL. */
const registry = textWhere(
  /^(https?:\/\/)?([A-Za-z0-9*-]+(\.[A-Za-z0-9*-]+)*|\[[\da-f:]+\])(:\d{1,5})?(\/[\w./-]*)?$/,
  "must be a registry's host, with or without a port and a path",
  "write it like registry.example.org or ghcr.io/team",
);

const issuer = z.union([
  dnsName,
  object({
    /** The CA's certificate in PEM form, followed by any intermediate certificates. */
    certificate: input(certificatePem),
    /** The CA's private key in PEM form. */
    privateKey: secretText,
    /**
     * The root certificate, if the CA is an intermediate CA.
     * @default the CA's certificate
     */
    root: input(certificatePem).optional(),
  }),
]);

/** How a value is made and when it rotates. A secret's settings are the defaults of its keys. */
const settingsShape = {
  /**
   * `alphanumeric`, `alphabet`, `hex`, `base64` (of random text), `base64Bytes`, `base64url` (of random bytes, unpadded), `bytes`, `uuid`, `ssh` (a key pair),
   * `privateKey` (PEM) or `certificate` (with its key).
   * @default "alphanumeric", or "alphabet" where one is given
   */
  format: z
    .enum([
      "alphanumeric",
      "alphabet",
      "hex",
      "base64",
      "base64Bytes",
      "base64url",
      "bytes",
      "uuid",
      "ssh",
      "privateKey",
      "certificate",
    ])
    .optional(),
  /**
   * The number of characters, or of bytes for the formats that generate bytes. For base64 formats, it is the length
   * before encoding.
   * @default 32
   * @example length: 64
   */
  length: amountOf("characters or bytes", 1, 4096).optional(),
  /**
   * The characters to choose from, for the formats `alphabet` and `base64`. List each character: ranges such as `a-z`
   * are not expanded.
   */
  alphabet: textWhere(
    (given) => /^[ -~]{2,}$/.test(given) && new Set(given).size === given.length,
    "must be two or more different printable ASCII characters",
    "list each character once",
  ).optional(),
  /**
   * The kind of key.
   * @default "ed25519" for `ssh`, else "ecdsa"
   */
  algorithm: z.enum(["ed25519", "ecdsa", "rsa"]).optional(),
  /**
   * The key's size: 256, 384 or 521 for ECDSA, and 2048, 3072 or 4096 for RSA.
   * @default 256 for ECDSA, 3072 for RSA
   */
  bits: z.number().int().optional(),
  /**
   * A certificate's common name.
   * @default its first DNS name, else the secret's name
   */
  commonName: input(text.max(64)).optional(),
  /**
   * The host names that a certificate is for.
   * @example dnsNames: ["db.example.org"]
   */
  dnsNames: z.array(input(certifiedName)).optional(),
  /** The addresses that a certificate is for. */
  ipAddresses: z
    .array(input(textWhere((given) => isIP(given) > 0, "must be an IP address", "write it like 192.0.2.7")))
    .optional(),
  /**
   * Whether a certificate may sign others.
   * @default false
   */
  isCa: z.boolean().optional(),
  /**
   * The CA that signs a certificate: another secret's name, or a certificate and key.
   * @default self-signed
   */
  issuer: issuer.optional(),
  /**
   * How long a certificate is valid, in whole hours.
   * @default "365d", or "10y" for a CA
   */
  validity: duration.optional(),
  /**
   * How long before it expires a certificate is renewed.
   * @default a third of its validity
   */
  renewBefore: duration.optional(),
  /**
   * The age after which `pulumi up` rotates a value. Without it, the value never expires.
   * @example age: "30d"
   */
  age: duration.optional(),
  /**
   * How long the previous value stays available as `<key>.previous` after a rotation.
   * @example overlap: "1d"
   */
  overlap: duration.optional(),
  /** Any text. Changing it rotates the value at the next `pulumi up`. */
  revision: z.union([z.string(), z.number()]).optional(),
  /**
   * Set it to false for a value that must never change, such as an encryption key.
   * @default true
   */
  rotate: z.boolean().optional(),
};

const key = object({
  /** The key in the Secret. A certificate is `<name>.crt` and `<name>.key`, and an SSH key has `<name>.pub` too. */
  name: keyName,
  ...settingsShape,
  /**
   * Whether the value is only for templates, and stays out of the Secret.
   * @default false
   */
  hidden: z.boolean().optional(),
});

const template = checked(
  object({
    /** The key in the Secret. */
    name: keyName,
    /** A URL in which `{{key}}` is replaced by that key's value, percent-encoded. */
    url: input(text).optional(),
    /** Data to write as JSON. `{{key}}` in its strings is replaced by that key's value. */
    json: mark(z.unknown(), { replace: true }).optional(),
    /** Data to write as YAML. `{{key}}` in its strings is replaced by that key's value. */
    yaml: mark(z.unknown(), { replace: true }).optional(),
    /** Text in which `{{key}}` is replaced by that key's value, without escaping. */
    text: input(z.string()).optional(),
  }),
  (given) => exclusive(given, ["url", "json", "yaml", "text"], true),
);

export const secretShape = {
  /**
   * The Kubernetes Secret's type. `keys` is optional for every type except `Opaque`.
   * @default "Opaque"
   */
  type: z.enum(["Opaque", "kubernetes.io/ssh-auth", "kubernetes.io/tls", BASIC_AUTH, DOCKER_CONFIG]).optional(),
  /** For `kubernetes.io/dockerconfigjson`: the registries that the keys `username` and `password` log in to. */
  registries: z.array(input(registry)).min(1).optional(),
  /**
   * The keys to generate. Each is a name, or an object with a name and its own settings.
   * @example keys: ["password", { name: "token", format: "hex" }]
   */
  keys: z.array(z.union([keyName, key])).optional(),
  ...settingsShape,
  /**
   * Keys with fixed values, which may be empty.
   * @example static: { username: "shop" }
   */
  static: z.record(keyName, value).optional(),
  /** Keys with fixed binary values, in base64. */
  staticBase64: z.record(keyName, base64Value).optional(),
  /**
   * Keys whose values are built from other keys.
   * @example templates: [{ name: "url", url: "postgres://shop:{{password}}@db/shop" }]
   */
  templates: z.array(template).optional(),
  /**
   * Set it to false to stop Croft from generating or rotating any value.
   * @default true
   */
  touch: z.boolean().optional(),
  /**
   * Whether to take over an existing Kubernetes Secret. Croft keeps its values, and never deletes it.
   * @default false
   */
  adopt: z.boolean().optional(),
  /** Values that mean "not set yet" in an adopted Secret. An empty value always does. */
  placeholders: z.array(z.string()).optional(),
  /** Initial values to use instead of generated ones, such as when migrating from another system. */
  initial: object({
    /** The values in base64, as in a Secret's `data`. */
    data: z.record(keyName, base64Value),
    /** When they were first generated. */
    generatedAt: timestamp.optional(),
    /** When they last rotated. */
    regeneratedAt: timestamp.optional(),
    /** How often they have rotated. */
    regeneratedTimes: z.number().int().min(0).optional(),
  }).optional(),
  /**
   * Whether Pulumi refuses to delete the secret.
   * @default true if it has a key that never rotates
   */
  protect: z.boolean().optional(),
  ...metadataShape,
};

export const secretFields = object({
  /**
   * The Secret's name.
   * @default the component's name
   */
  name: input(dnsName).optional(),
  ...secretShape,
  ...scopeShape,
});

export type SecretSpec = z.output<typeof secretFields>;
export type KeySpec = z.output<typeof key>;
export type Settings = Omit<KeySpec, "name" | "hidden">;
export type Format = NonNullable<KeySpec["format"]>;
export type Template = z.output<typeof template>;
export type Issuer = Exclude<z.output<typeof issuer>, string>;
