// Stands in for pulumi-random, which wraps terraform-provider-random.
import { randomBytes, randomUUID } from "node:crypto";
import { z } from "zod";
import { bridge } from "../bridge";
import { equal, kind } from "../kind";
import type { Created } from "../provider";
import type { Props, Value } from "../values";
import { hasDigits, randomText, textConflict, textInputs } from "./text";

const keepers = z.record(z.string(), z.string()).optional();

/** Upstream uses 10. The lowest cost gives a hash of the same form, and saves 0.1 s on every password. */
const BCRYPT_COST = 4;

function bcryptHash(password: string): string {
  const bcrypt: typeof import("bcryptjs") = require("bcryptjs");
  return bcrypt.hashSync(password, bcrypt.genSaltSync(BCRYPT_COST).replace("$2b$", "$2a$"));
}

/** Going from no keepers to empty ones, or back, keeps the value. RandomBytes alone is not so forgiving. */
const emptyKeepers = { keepers: (state: Value, wanted: Value) => equal(state ?? {}, wanted ?? {}) };

function text(describe: (result: string) => Created, secrets: string[]) {
  const sameDigits = (state: Value, _wanted: Value, all: Props) => state === hasDigits(all);
  const outputs = (result: string, digits: boolean): Created => {
    const { id, outputs } = describe(result);
    return { id, outputs: { ...outputs, result, length: [...result].length, number: digits, numeric: digits } };
  };
  return kind({
    inputs: { ...textInputs, keepers },
    conflict: textConflict,
    replaces: [...Object.keys(textInputs), "keepers"],
    computed: ["result", ...secrets],
    secrets,
    same: { number: sameDigits, numeric: sameDigits },
    harmless: { ...emptyKeepers, overrideSpecial: (state, wanted) => state === "" && wanted === undefined },
    create: (inputs) => outputs(randomText(inputs), hasDigits(inputs)),
    import: (result) => outputs(result, true),
  });
}

const passwordOutputs = (result: string): Created => ({ id: "none", outputs: { bcryptHash: bcryptHash(result) } });
const RandomPassword = text(passwordOutputs, ["result", "bcryptHash"]);
const RandomString = text((result) => ({ id: result, outputs: {} }), []);

const bytesOutputs = (bytes: Buffer): Created => ({
  id: "none",
  outputs: { length: bytes.length, base64: bytes.toString("base64"), hex: bytes.toString("hex") },
});

function decode(text: string, encoding: "base64" | "base64url"): Buffer {
  const bytes = Buffer.from(text, encoding);
  if (bytes.toString(encoding) !== text) throw new Error(`the id to import is not valid ${encoding}`);
  return bytes;
}

const RandomBytes = kind({
  inputs: { length: z.int().min(1), keepers },
  replaces: ["length", "keepers"],
  computed: ["base64", "hex"],
  secrets: ["base64", "hex"],
  create: ({ length }) => bytesOutputs(randomBytes(length)),
  import: (id) => bytesOutputs(decode(id, "base64")),
});

function idOutputs(bytes: Buffer, prefix: string | undefined): Created {
  const id = bytes.toString("base64url");
  const hex = bytes.toString("hex");
  const forms = { b64Url: id, b64Std: bytes.toString("base64"), hex, dec: BigInt(`0x0${hex}`).toString() };
  const prefixed = Object.entries(forms).map(([key, value]) => [key, `${prefix ?? ""}${value}`]);
  return { id, outputs: { ...Object.fromEntries(prefixed), prefix, byteLength: bytes.length } };
}

const RandomId = kind({
  inputs: { byteLength: z.int(), prefix: z.string().optional(), keepers },
  replaces: ["byteLength", "prefix", "keepers"],
  computed: ["b64Url", "b64Std", "hex", "dec"],
  harmless: emptyKeepers,
  create: ({ byteLength, prefix }) => idOutputs(randomBytes(byteLength), prefix),
  import(id) {
    const comma = id.lastIndexOf(",");
    return idOutputs(decode(id.slice(comma + 1), "base64url"), id.slice(0, Math.max(comma, 0)) || undefined);
  },
});

const uuidOutputs = (id: string): Created => ({ id, outputs: { result: id } });

const uuid = (generate: () => string) =>
  kind({
    inputs: { keepers },
    replaces: ["keepers"],
    computed: ["result"],
    harmless: emptyKeepers,
    create: () => uuidOutputs(generate()),
    import(id) {
      if (!z.guid().safeParse(id).success) throw new Error("the id to import is not a UUID");
      return uuidOutputs(id.toLowerCase());
    },
  });

/** Upstream fills all 128 bits at random, so this is no version 4 UUID. RandomUuid4 makes those. */
const RandomUuid = uuid(() =>
  randomBytes(16)
    .toString("hex")
    .replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"),
);

export const random = bridge({
  name: "random",
  version: "4.21.6",
  kinds: { RandomPassword, RandomString, RandomBytes, RandomId, RandomUuid, RandomUuid4: uuid(randomUUID) },
});
