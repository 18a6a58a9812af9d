// Which rules and hooks a scan has, and the order of its hooks.
import type { HookModel } from "../model";
import type { Cascades, Selector } from "./schema";

type Labels = Readonly<Record<string, unknown>>;

export function selects({ matchLabels = {}, matchExpressions = [] }: Selector = {}, labels: Labels = {}): boolean {
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key, operator, values = [] }) => {
      const holds = operator.endsWith("In") ? values.includes(labels[key] as string) : Object.hasOwn(labels, key);
      return holds === (operator === "In" || operator === "Exists");
    })
  );
}

export function chosenRules<Rule extends { name: string; labels?: Labels }>(
  cascades: Cascades | undefined,
  rules: readonly Rule[],
): Rule[] {
  if (!cascades) return [];
  return rules.filter(({ name, labels }) => (cascades.rules?.includes(name) ?? true) && selects(cascades, labels));
}

/** Groups that run one after the other: by falling priority, each hook that writes alone, and then all that only read. */
export function hookGroups<Hook extends Pick<HookModel, "priority" | "type">>(hooks: readonly Hook[]): Hook[][] {
  const priorities = [...new Set(hooks.map(({ priority = 0 }) => priority))].sort((a, b) => b - a);
  return priorities.flatMap((level) => {
    const peers = hooks.filter(({ priority = 0 }) => priority === level);
    const readers = peers.filter(({ type }) => type !== "ReadAndWrite");
    return [
      ...peers.filter((hook) => !readers.includes(hook)).map((hook) => [hook]),
      ...(readers.length > 0 ? [readers] : []),
    ];
  });
}
