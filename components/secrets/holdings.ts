// The keys that never rotate. Their record refuses the same, but only once other things may have changed.
import { both, type Holdings, type Refusal } from "../core/pulumi/holdings";

export interface HeldSecret {
  subject: string;
  /** Whether a key that never rotates may not be removed either. */
  keepsKeys: boolean;
  /** The recipe is unset where it holds an output. */
  keys: Record<string, { fixed: boolean; recipe?: string }>;
}

export const wouldLose = (subject: string, key: string): Refusal => ({
  message: `${subject} would lose the value of "${key}", which never rotates.`,
  fix: 'put the key back under that name, or remove "rotate: false" from it for one pulumi up first',
});

export const wouldChange = (subject: string, key: string): Refusal => ({
  message: `${subject} would need a new value for "${key}", whose settings or issuer have changed, but it never rotates.`,
  fix: 'undo the change, or remove "rotate: false" for one pulumi up',
});

export const hasFixedKey = ({ keys }: HeldSecret): boolean => Object.values(keys).some(({ fixed }) => fixed);

export function checkFixedKeys(olds: Holdings<HeldSecret>, news: Holdings<HeldSecret>): Refusal[] {
  return both(olds, news).flatMap(([old, { subject, keepsKeys, keys }]) =>
    Object.entries(old.keys).flatMap(([name, { fixed, recipe }]) => {
      const wanted = Object.hasOwn(keys, name) ? keys[name] : undefined;
      if (!wanted) return fixed && keepsKeys ? [wouldLose(subject, name)] : [];
      const reshaped = recipe && wanted.recipe && recipe !== wanted.recipe;
      return fixed && wanted.fixed && reshaped ? [wouldChange(subject, name)] : [];
    }),
  );
}
