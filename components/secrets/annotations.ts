// The annotations of GitLab's proposed secrets operator, which Croft reads and writes.
import { fromBase64 } from "../core/text";
import { compact } from "../core/values";
import type { SecretSpec } from "./fields";
import { keysOf, type KeyPlan } from "./key-plans";
import type { Dates, History, Request, Values } from "./record/rotation";

export const PREFIX = "generator.secrets.gitlab.com/";

export type Status = "generated" | "regenerated" | "failed";

export function statusOf({ failure, generatedAt, regeneratedTimes }: History): Status | undefined {
  if (failure) return "failed";
  if (regeneratedTimes) return "regenerated";
  return generatedAt ? "generated" : undefined;
}

/** The live Secret's annotations. A parameter is given only where it is true of every key. */
export function annotationsOf(
  secret: SecretSpec,
  plans: readonly KeyPlan[],
  history: History | undefined,
): Record<string, string> {
  const shared = <T>(values: readonly T[]): T | undefined => (new Set(values).size === 1 ? values[0] : undefined);
  const seconds = (time?: string): string | undefined => time?.replace(/\.\d+Z$/, "Z");
  const annotations = compact({
    touch: secret.touch ?? true,
    keys:
      plans.flatMap(({ parts, hidden }) => (hidden ? [] : [parts.value, parts.certificate ?? []].flat())).join(",") ||
      undefined,
    age: shared(
      keysOf(secret).map((key, index) => (plans[index]?.policy.rotate ? (key.age ?? secret.age) : undefined)),
    ),
    format: shared(plans.map(({ recipe }) => recipe.algorithm ?? recipe.format)),
    length: shared(plans.map(({ recipe }) => recipe.bits ?? recipe.length)),
    status: history && statusOf(history),
    "generated-at": seconds(history?.generatedAt),
    "regenerated-at": seconds(history?.regeneratedAt),
    "regenerated-times": history?.generatedAt && history.regeneratedTimes,
  });
  return Object.fromEntries(Object.entries(annotations).map(([key, value]) => [PREFIX + key, String(value)]));
}

function datesOf(annotations: Readonly<Record<string, string>>): Dates {
  const time = (key: string): string | undefined => {
    const parsed = Date.parse(annotations[PREFIX + key] ?? "");
    return Number.isNaN(parsed) ? undefined : new Date(parsed).toISOString();
  };
  const times = Number(annotations[`${PREFIX}regenerated-times`]);
  return compact({
    generatedAt: time("generated-at"),
    regeneratedAt: time("regenerated-at"),
    regeneratedTimes: Number.isInteger(times) && times > 0 ? times : undefined,
  });
}

/**
 * What to take over from a live Secret. A placeholder is empty, or one of `placeholders`, or under a key that the Secret
 * itself lists as still to be generated.
 */
export function seedOf(
  data: Values,
  annotations: Readonly<Record<string, string>>,
  placeholders: readonly string[],
): Request["seed"] {
  const waiting = annotations[`${PREFIX}status`]
    ? []
    : (annotations[`${PREFIX}keys`] ?? "").split(",").map((key) => key.trim());
  const isValue = ([key, value]: [string, string]): boolean =>
    value !== "" && !waiting.includes(key) && !placeholders.includes(fromBase64(value));
  return { data: Object.fromEntries(Object.entries(data).filter(isValue)), ...datesOf(annotations) };
}
