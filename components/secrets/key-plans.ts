// From a secret's settings to a plan for each of its keys.
import { HOUR, milliseconds } from "../core/duration";
import { compact } from "../core/values";
import type { Format, KeySpec, SecretSpec, Settings } from "./fields";
import { BASIC_AUTH, DOCKER_CONFIG_KEY } from "./logins";

export type Algorithm = NonNullable<KeySpec["algorithm"]>;

/** All that decides a value's form. A change to it makes a new value. */
export interface Recipe extends Pick<
  KeySpec,
  "length" | "alphabet" | "algorithm" | "bits" | "commonName" | "dnsNames" | "ipAddresses" | "isCa"
> {
  format: Format;
  validityHours?: number;
}

/** The Secret's keys that one generated key fills, by their role. */
export interface Parts {
  value: string;
  publicKey?: string;
  certificate?: string;
  ca?: string;
}

/** When a value changes. Times are in milliseconds. */
export interface Policy {
  rotate: boolean;
  age?: number;
  /** For a certificate: how long before its end it is renewed. */
  renewBefore?: number;
  overlap?: number;
  revision?: string;
}

export interface KeyPlan {
  name: string;
  hidden: boolean;
  recipe: Recipe;
  parts: Parts;
  policy: Policy;
  issuer?: KeySpec["issuer"];
}

export const PREVIOUS = ".previous";

const CERTIFICATE = ["commonName", "dnsNames", "ipAddresses", "isCa", "issuer", "validity", "renewBefore"] as const;

/** The settings that each format has, beside those of rotation. */
export const SETTINGS_OF: Record<Format, readonly (keyof Settings)[]> = {
  alphanumeric: ["length"],
  alphabet: ["length", "alphabet"],
  hex: ["length"],
  base64: ["length", "alphabet"],
  base64Bytes: ["length"],
  base64url: ["length"],
  bytes: ["length"],
  uuid: [],
  ssh: ["algorithm", "bits"],
  privateKey: ["algorithm", "bits"],
  certificate: ["algorithm", "bits", ...CERTIFICATE],
};

/** The key that a Secret's type requires. */
export const KEY_OF_TYPE: Record<string, { name: string; format: Format } | undefined> = {
  "kubernetes.io/ssh-auth": { name: "ssh-privatekey", format: "ssh" },
  "kubernetes.io/tls": { name: "tls", format: "certificate" },
};

export const SIZES: Record<Algorithm, readonly number[]> = {
  ed25519: [],
  ecdsa: [256, 384, 521],
  rsa: [3072, 2048, 4096],
};

/** The keys whose values are given, or composed by a template. */
export function givenKeysOf(secret: SecretSpec): string[] {
  return [
    ...Object.keys({ ...secret.static, ...secret.staticBase64 }),
    ...(secret.templates ?? []).map(({ name }) => name),
  ];
}

/** A secret's keys as given, then the one that its type requires. A login's password is generated unless it is given. */
export function keysOf(secret: SecretSpec): KeySpec[] {
  const { keys = [], type = "Opaque", registries } = secret;
  const listed = keys.map((key) => (typeof key === "string" ? { name: key } : key));
  const lacksPassword = (type === BASIC_AUTH || registries) && !givenKeysOf(secret).includes("password");
  const required = lacksPassword ? "password" : KEY_OF_TYPE[type]?.name;
  return required && !listed.some(({ name }) => name === required) ? [...listed, { name: required }] : listed;
}

function formatOf(key: KeySpec, secret: SecretSpec): Format {
  const required = KEY_OF_TYPE[secret.type ?? "Opaque"];
  if (key.format ?? required?.name === key.name) return key.format ?? (required?.format as Format);
  if (key.alphabet !== undefined && secret.format !== "base64") return "alphabet";
  return secret.format ?? (secret.alphabet === undefined ? "alphanumeric" : "alphabet");
}

function partsOf(name: string, format: Format, signed: boolean): Parts {
  if (format === "ssh") return { value: name, publicKey: name === "ssh-privatekey" ? "ssh-publickey" : `${name}.pub` };
  if (format !== "certificate") return { value: name };
  const ca = name === "tls" ? "ca.crt" : signed ? `${name}.ca.crt` : undefined;
  return compact({ value: `${name}.key`, certificate: `${name}.crt`, ca });
}

export function planKey(key: KeySpec, secret: SecretSpec): KeyPlan {
  const format = formatOf(key, secret);
  const has = (setting: keyof Settings): boolean => SETTINGS_OF[format].includes(setting);
  const setting = <K extends keyof Settings>(name: K): Settings[K] =>
    has(name) ? (key[name] ?? secret[name]) : undefined;
  const time = (text?: string): number | undefined => (text === undefined ? text : milliseconds(text));

  const algorithm = has("algorithm") ? (setting("algorithm") ?? (format === "ssh" ? "ed25519" : "ecdsa")) : undefined;
  // The secret's size goes with the secret's algorithm, and not with one that the key chose.
  const bits = key.bits ?? (key.algorithm && key.algorithm !== secret.algorithm ? undefined : secret.bits);
  const validity = has("validity")
    ? milliseconds(setting("validity") ?? (setting("isCa") ? "10y" : "365d"))
    : undefined;
  const renewBefore = validity && (time(setting("renewBefore")) ?? Math.floor(validity / 3));
  const rotate = key.rotate ?? secret.rotate ?? true;
  const ages = [time(key.age ?? secret.age), validity && renewBefore && validity - renewBefore].filter(
    (age) => age !== undefined,
  );
  const revision = [secret.revision, key.revision].map((part) => part ?? "").join("/");
  return {
    name: key.name,
    hidden: key.hidden ?? false,
    recipe: compact({
      format,
      length: has("length") ? (setting("length") ?? 32) : undefined,
      alphabet: setting("alphabet"),
      algorithm,
      bits: algorithm && (bits ?? SIZES[algorithm][0]),
      commonName: setting("commonName"),
      dnsNames: setting("dnsNames"),
      ipAddresses: setting("ipAddresses"),
      isCa: setting("isCa") || undefined,
      validityHours: validity && validity / HOUR,
    }),
    parts: partsOf(key.name, format, setting("issuer") !== undefined),
    policy: !rotate
      ? { rotate }
      : compact({
          rotate,
          age: ages.length > 0 ? Math.min(...ages) : undefined,
          renewBefore,
          overlap: time(key.overlap ?? secret.overlap),
          revision: revision === "/" ? undefined : revision,
        }),
    issuer: setting("issuer"),
  };
}

export function planKeys(secret: SecretSpec): KeyPlan[] {
  return keysOf(secret).map((key) => planKey(key, secret));
}

/** The Secret's keys that a plan fills, those of the previous value included. */
export function dataKeysOf({ parts, policy }: Pick<KeyPlan, "parts" | "policy">): string[] {
  const current = Object.values(parts) as string[];
  return policy.overlap === undefined ? current : [...current, ...current.map((key) => key + PREVIOUS)];
}

/** Every key that a secret has a value for. */
export function valueKeysOf(secret: SecretSpec): string[] {
  return [
    ...planKeys(secret).flatMap(dataKeysOf),
    ...givenKeysOf(secret),
    ...(secret.registries ? [DOCKER_CONFIG_KEY] : []),
  ];
}

/** The plan of the CA that a secret holds, if any. */
export function authorityOf(secret: SecretSpec): KeyPlan | undefined {
  return planKeys(secret).find(({ recipe }) => recipe.isCa);
}

/** The names of the secrets that sign its certificates. */
export const issuersOf = (secret: SecretSpec): string[] =>
  planKeys(secret).flatMap(({ issuer }) => (typeof issuer === "string" ? [issuer] : []));
