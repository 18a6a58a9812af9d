import type { KubeObject } from "../../kubernetes/client";
import { isObject, type Value } from "../values";
import { asProps, isSecretKind } from "./objects";

const UNITS: Record<string, number> = { m: 1e-3, "": 1, k: 1e3, M: 1e6, G: 1e9, T: 1e12 };
const BINARY_UNITS: Record<string, number> = { Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30, Ti: 2 ** 40 };
const QUANTITY_MAPS = ["limits", "requests", "hard", "capacity"];

/** A quantity in thousandths, or NaN. */
function quantity(value: Value): number {
  const [, digits, unit = ""] = /^([\d.]+)([A-Za-z]*)$/.exec(String(value)) ?? [];
  return Math.round(Number(digits) * (UNITS[unit] ?? BINARY_UNITS[unit] ?? NaN) * 1000);
}

const isZero = (value: Value) => !value || (typeof value === "object" && Object.keys(value).length === 0);

/**
 * The server drops a built-in kind's empty values and respells its quantities. The official provider does the same to
 * its inputs, so neither counts as a change. It does not for a Secret or a custom resource, where an empty map that
 * the server drops is a change at every `up`.
 */
function isTyped(object: KubeObject): boolean {
  return /^(v1$|[a-z]+\/|[a-z.]+\.k8s\.io\/)/.test(object.apiVersion) && !isSecretKind(object);
}

function prune(live: Value, given: Value, typed: boolean, path: string[]): Value {
  if (Array.isArray(live) && Array.isArray(given)) {
    return live.slice(0, given.length).map((item, index) => prune(item, given[index], typed, path));
  }
  if (isObject(live) && isObject(given)) {
    const fields = Object.keys(given).map((key) => {
      return [key, prune(Object.hasOwn(live, key) ? live[key] : undefined, given[key], typed, [...path, key])];
    });
    return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
  }
  if (!typed) return live;
  const dropped = live === undefined && isZero(given) && !["data", "labels", "annotations"].includes(path.at(-2) ?? "");
  const respelled = QUANTITY_MAPS.includes(path.at(-2) ?? "") && quantity(live) === quantity(given);
  return dropped || respelled ? given : live;
}

/** The part of a live object that the inputs speak of. */
export function liveInputs(live: KubeObject, inputs: KubeObject): KubeObject {
  return prune(asProps(live), asProps(inputs), isTyped(live), []) as unknown as KubeObject;
}
