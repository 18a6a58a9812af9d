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
    /** The CA's certificate in PEM form, followed by any that are between it and the root. */
    certificate: input(certificatePem),
    /** The CA's private key in PEM form. */
    privateKey: secretText,
    /**
     * The root's certificate, where the CA is an intermediate one.
     * @default the CA's own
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
   * The number of characters, or of bytes. For base64 it counts what is encoded.
   * @default 32
   */
  length: amountOf("characters or bytes", 1, 4096).optional(),
  /** The characters to draw from, for `alphabet` and `base64`. Each is listed: there are no ranges. */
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
  /** The host names that a certificate is for. */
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
  /** The age at which `pulumi up` rotates a value. Without one, it never expires. */
  age: duration.optional(),
  /** How long the value from before a rotation stays, as `<key>.previous`. */
  overlap: duration.optional(),
  /** Any text. Changing it rotates the value now. */
  revision: z.union([z.string(), z.number()]).optional(),
  /**
   * False for a value that must never change, such as the key of encrypted data.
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
    /** A URL, in which each `{{key}}` is percent-encoded. */
    url: input(text).optional(),
    /** Data to write as JSON. Its strings may hold `{{key}}`. */
    json: mark(z.unknown(), { replace: true }).optional(),
    /** Data to write as YAML. Its strings may hold `{{key}}`. */
    yaml: mark(z.unknown(), { replace: true }).optional(),
    /** Text, in which each `{{key}}` is put as it is. */
    text: input(z.string()).optional(),
  }),
  (given) => exclusive(given, ["url", "json", "yaml", "text"], true),
);

export const secretShape = {
  /**
   * The Secret's type. All but `Opaque` need no `keys`.
   * @default "Opaque"
   */
  type: z.enum(["Opaque", "kubernetes.io/ssh-auth", "kubernetes.io/tls", BASIC_AUTH, DOCKER_CONFIG]).optional(),
  /** For `kubernetes.io/dockerconfigjson`: the registries at which the keys `username` and `password` log in. */
  registries: z.array(input(registry)).min(1).optional(),
  /** The keys to generate: names, or names with settings of their own. */
  keys: z.array(z.union([keyName, key])).optional(),
  ...settingsShape,
  /** Keys with given values, which may be empty. */
  static: z.record(keyName, value).optional(),
  /** Keys with given values in base64, for what is no text. */
  staticBase64: z.record(keyName, base64Value).optional(),
  /** Keys that are composed of others. */
  templates: z.array(template).optional(),
  /**
   * With false, Croft generates and rotates nothing.
   * @default true
   */
  touch: z.boolean().optional(),
  /**
   * Whether to take over a Secret that exists. Its values are kept, and it is never deleted.
   * @default false
   */
  adopt: z.boolean().optional(),
  /** Values that mean "not set yet" in an adopted Secret, as an empty one does. */
  placeholders: z.array(z.string()).optional(),
  /** Values to start from in the place of generated ones, such as those of a system that moves in. */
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
