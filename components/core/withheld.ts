// Keeps the keys of the backups' bucket from containers and pods. Either side may be an output, so each value is compared,
// once it is known, with those of the other side that are known by then.
import * as pulumi from "@pulumi/pulumi";
import { holdsKey, KEEP_APART } from "./backup-key-rule";
import { CroftError } from "./errors";

interface Known {
  keys: Set<string>;
  /** Each value, with the words that say who gets it. */
  handed: [value: string, how: string][];
}

/** By deployment, as one process may run many under the Automation API. */
const deployments = new WeakMap<object, Known>();

function known(): Known {
  const deployment = pulumi.runtime.getMonitor() ?? deployments;
  const values = deployments.get(deployment) ?? { keys: new Set(), handed: [] };
  deployments.set(deployment, values);
  return values;
}

function compare(keys: Iterable<string>, handed: Known["handed"]): void {
  for (const key of keys) {
    const [, how] = handed.find(([value]) => holdsKey(value, key)) ?? [];
    if (how) throw new CroftError(`${how} a key that can delete the backups.\n    fix: ${KEEP_APART}`);
  }
}

export function withhold(key: pulumi.Input<string>): void {
  const { keys, handed } = known();
  pulumi.output(key).apply((value) => {
    if (keys.has(value)) return;
    keys.add(value);
    compare([value], handed);
  });
}

/** The value, once it is known to hold no withheld key. `how` goes before "a key that can delete the backups". */
export function handOut(value: pulumi.Input<string>, how: string): pulumi.Input<string> {
  const { keys, handed } = known();
  const pass = (text: string): string => {
    handed.push([text, how]);
    compare(keys, [[text, how]]);
    return text;
  };
  return typeof value === "string" ? pass(value) : pulumi.output(value).apply(pass);
}
