// How strong generated secrets are, and how long they live.
import { DAY } from "../../components/core/duration";
import {
  at,
  croftKind,
  entriesAt,
  fromJson,
  isChildOf,
  kubernetesKind,
  lacks,
  type Resource,
  textAt,
} from "../../components/core/planned";
import { fromBase64 } from "../../components/core/text";
import { type Rule, type Violation, where } from "../rule";

const MIN_BITS = 112;
const MAX_DAYS = 365;

/** The bits in each unit of a format's length. */
const UNIT_BITS: Record<string, number> = { hex: 4, bytes: 8, base64Bytes: 8, base64url: 8 };
/** The random provider's classes of characters, by their sizes. */
const CLASSES = { upper: 26, lower: 26, numeric: 10, special: 21 };

const isPlain = (resource: Resource, type: string): boolean =>
  resource.type === type && !isChildOf(resource, /^GeneratedSecret$/);
const isPassword = (resource: Resource): boolean => isPlain(resource, "random:index/randomPassword:RandomPassword");
const isBytes = (resource: Resource): boolean => isPlain(resource, "random:index/randomBytes:RandomBytes");

/** The history of each key of a generated secret, with the recipe that its value is made by. */
function keysOf(resource: Resource): { key: string; history: unknown; recipe: unknown }[] {
  const keys = croftKind(resource) === "SecretRecord" ? entriesAt(resource.props, "history", "keys") : [];
  return keys.map(([key, history]) => ({ key, history, recipe: fromJson(textAt(history, "recipe")) }));
}

function passwordAlphabet({ props }: Resource): number {
  const special = textAt(props, "overrideSpecial");
  const sizes = { ...CLASSES, ...(special && { special: new Set(special).size }) };
  return Object.entries(sizes).reduce((sum, [name, size]) => sum + (at(props, name) === false ? 0 : size), 0);
}

export const strongSecrets: Rule = {
  name: "strong-secrets",
  description: "Passwords and keys are strong.",
  lenient: "advisory",
  settings: { minBits: { type: "integer", minimum: 1, default: MIN_BITS } },
  check(resource, { minBits = MIN_BITS }) {
    const { props } = resource;
    const judge = (what: string, length: unknown, unit: number): Violation[] =>
      where(
        typeof length === "number" && length * unit < Number(minBits),
        `${what} has at most ${Math.floor(Number(typeof length === "number" && length) * unit)} bits, and needs ${String(minBits)}.`,
        `give it a length of ${Math.ceil(Number(minBits) / unit)} or more`,
      );
    if (isPassword(resource)) return judge("It", at(props, "length"), Math.log2(passwordAlphabet(resource)));
    if (isBytes(resource)) return judge("It", at(props, "length"), 8);
    if (isPlain(resource, "tls:index/privateKey:PrivateKey")) {
      const bits = at(props, "rsaBits");
      return where(
        at(props, "algorithm") === "RSA" && typeof bits === "number" && bits < 2048,
        "It is a short RSA key.",
        "set rsaBits to 3072",
      );
    }
    if (kubernetesKind(resource) === "Secret" && !isChildOf(resource)) {
      const decoded = entriesAt(props, "data").map(
        ([key, value]) => [key, typeof value === "string" && fromBase64(value)] as const,
      );
      return [...decoded, ...entriesAt(props, "stringData")].flatMap(([key, value]) =>
        // Its length would tell something of the value.
        where(
          /passw(or)?d$/i.test(key) && typeof value === "string" && value.length * Math.log2(95) < Number(minBits),
          `Its key ${key} is too short to have ${String(minBits)} bits.`,
          "generate it, with a GeneratedSecret",
        ),
      );
    }
    return keysOf(resource).flatMap(({ key, recipe }) => {
      const unit = UNIT_BITS[textAt(recipe, "format") ?? ""] ?? Math.log2(textAt(recipe, "alphabet")?.length ?? 62);
      return judge(`The key "${key}"`, at(recipe, "length"), unit);
    });
  },
};

/** The keys that a service makes for itself, and that no setting rotates. They end with their servers or backups. */
const OWN_KEYS = /\$croft:index:GeneratedSecret\$[^$]*::.*-(host-key|backup-key|tokens)-record$/;

function isOwnKey({ urn, props }: Resource): boolean {
  const ofGroup = urn.includes("croft:index:HostGroup$croft:index:GeneratedSecret$");
  const ofUser =
    urn.includes("croft:index:Platform$croft:index:GeneratedSecret$") || String(at(props, "label")).includes("/");
  return ofGroup || (OWN_KEYS.test(urn) && !ofUser);
}

export const secretMaxAge: Rule = {
  name: "secret-max-age",
  description: "Generated secrets rotate.",
  lenient: "disabled",
  settings: { maxDays: { type: "integer", minimum: 1, default: MAX_DAYS } },
  check(resource, { maxDays = MAX_DAYS }) {
    if (isPassword(resource) || isBytes(resource)) {
      return where(lacks(resource.props, "keepers"), "Nothing ever replaces it.", "use a GeneratedSecret with an age");
    }
    const ofService = /croft:index:\w+Service\$/.test(resource.urn);
    return (isOwnKey(resource) ? [] : keysOf(resource)).flatMap(({ key, history, recipe }) => {
      const days = (Date.parse(textAt(history, "dueAt") ?? "") - Date.parse(textAt(history, "since") ?? "")) / DAY;
      // A certificate ends by itself, and a CA's must outlast those that it signs.
      const tooOld = lacks(history, "dueAt") || (days > Number(maxDays) && at(recipe, "format") !== "certificate");
      return where(
        tooOld,
        `The key "${key}" ${lacks(history, "dueAt") ? "never rotates" : `rotates only after ${Math.round(days)} days`}.`,
        `set ${ofService ? "rotation.age on the database or store" : "its age"} to ${String(maxDays)}d or less`,
      );
    });
  },
};
