// Keeps the keys of the backups' bucket from containers and pods. Either side may be an output, so each value is compared,
// once it is known, with those of the other side that are known by then.
import * as pulumi from "@pulumi/pulumi";
import { holdsKey, KEEP_APART } from "./backup-key-rule";
import { CroftError } from "./errors";
import { perDeployment } from "./pulumi/scope";

/** Each value, with the words that say who gets it. */
type Handed = [value: string, how: string][];

const known = perDeployment(() => ({ keys: new Set<string>(), handed: [] as Handed }));

function compare(keys: Iterable<string>, handed: Handed): void {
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
