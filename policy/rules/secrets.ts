// How strong generated secrets are, and how long they live.
import { at, entriesAt, isChildOf, kubernetesKind, lacks, type Resource, textAt } from "../../components/core/planned";
import { fromBase64 } from "../../components/core/text";
import { isOfSecret, plannedSecret } from "../../components/secrets/state";
import { isOfService, isOwnKey } from "../../components/services/state";
import { type Rule, type Violation, where } from "../rule";

const MIN_BITS = 112;
const MAX_DAYS = 365;

/** The random provider's classes of characters, by their sizes. */
const CLASSES = { upper: 26, lower: 26, numeric: 10, special: 21 };

const isPlain = (resource: Resource, type: string): boolean => resource.type === type && !isOfSecret(resource);
const isPassword = (resource: Resource): boolean => isPlain(resource, "random:index/randomPassword:RandomPassword");
const isBytes = (resource: Resource): boolean => isPlain(resource, "random:index/randomBytes:RandomBytes");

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
      const isShort = at(props, "algorithm") === "RSA" && typeof bits === "number" && bits < 2048;
      return where(isShort, "It is a short RSA key.", "set rsaBits to 3072");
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
    const { keys = [] } = plannedSecret(resource) ?? {};
    return keys.flatMap(({ name, length, unitBits }) => judge(`The key "${name}"`, length, unitBits));
  },
};

export const secretMaxAge: Rule = {
  name: "secret-max-age",
  description: "Generated secrets rotate.",
  lenient: "disabled",
  settings: { maxDays: { type: "integer", minimum: 1, default: MAX_DAYS } },
  check(resource, { maxDays = MAX_DAYS }) {
    if (isPassword(resource) || isBytes(resource)) {
      return where(lacks(resource.props, "keepers"), "It is never rotated.", "use a GeneratedSecret with an age");
    }
    const secret = plannedSecret(resource);
    if (!secret || isOwnKey(secret)) return [];
    return secret.keys.flatMap(({ name, format, days }) =>
      where(
        // A certificate ends by itself, and a CA's must outlast those that it signs.
        days === Infinity || (days > Number(maxDays) && format !== "certificate"),
        `The key "${name}" ${days === Infinity ? "never rotates" : `rotates only after ${Math.round(days)} days`}.`,
        `set ${isOfService(secret) ? "rotation.age on the database or store" : "its age"} to ${String(maxDays)}d or less`,
      ),
    );
  },
};
