// Property values as they travel between the engine and a plugin: JSON, plus secrets and unknowns.
import { mapValues } from "../../components/core/values";

export type Value = null | undefined | boolean | number | string | Value[] | Props;
export interface Props {
  [key: string]: Value;
}

const SIGNATURE = "4dabf18193072939515e22adb298388d";
const SECRET = "1b47061264138c4ac30d75fd1eb44270";

/** Stands, in a preview, for a value that only `up` will know. */
export const UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";

/** The engine has a marker for each type: string, boolean, number, array, asset, archive and object. */
const UNKNOWNS: ReadonlySet<unknown> = new Set([
  UNKNOWN,
  "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7",
  "3eeb2bf0-c639-47a8-9e75-3b44932eb421",
  "6a19a0b0-7e62-4c92-b797-7f8e31da9cc2",
  "030794c1-ac77-496b-92df-f27374a8bd58",
  "e48ece36-62e2-4504-bad9-02848725956a",
  "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",
]);

export const isObject = (value: Value): value is Props =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const isUnknown = (value: Value): boolean => UNKNOWNS.has(value);
export const isSecret = (value: Value): boolean => isObject(value) && value[SIGNATURE] === SECRET;

function contains(value: Value, test: (value: Value) => boolean): boolean {
  if (test(value)) return true;
  return typeof value === "object" && value !== null && Object.values(value).some((item) => contains(item, test));
}

export const hasUnknown = (value: Value): boolean => contains(value, isUnknown);
const hasSecret = (value: Value): boolean => contains(value, isSecret);

/** Marks a value as secret, so that the engine encrypts it in the state and masks it on screen. */
export function secret(value: Value): Value {
  return value === undefined || value === null ? value : { [SIGNATURE]: SECRET, value: reveal(value) };
}

/** Removes the secret marks, at every depth. */
export function reveal(value: Props): Props;
export function reveal(value: Value): Value;
export function reveal(value: Value): Value {
  if (Array.isArray(value)) return value.map((item) => reveal(item));
  if (!isObject(value)) return value;
  return isSecret(value) ? reveal(value.value) : mapValues(value, (item) => reveal(item));
}

/** Marks as secret each part of `value` that is secret at the same place in `model`. */
export function markLike(value: Props, model: Props): Props;
export function markLike(value: Value, model: Value): Value;
export function markLike(value: Value, model: Value): Value {
  if (isSecret(value) || !hasSecret(model)) return value;
  if (isObject(value) && isObject(model) && !isSecret(model)) {
    return mapValues(value, (item, key) => markLike(item, model[key]));
  }
  // Items of a list may have moved, so one secret item makes the whole list secret.
  return secret(value);
}
