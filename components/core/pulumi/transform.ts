import type * as pulumi from "@pulumi/pulumi";
import { isPlainObject, mapLeaves } from "../values";

type Overrides<T> = T extends readonly unknown[] | pulumi.Output<unknown> | Promise<unknown>
  ? T
  : T extends object
    ? { [K in keyof T]?: Overrides<T[K]> }
    : T;

/**
 * Edits the arguments of one of a component's children. An object is merged in: maps merge at every depth, and all
 * else replaces. A function changes the arguments and options in place.
 */
export type Transform<Args> =
  Overrides<Args> | ((args: Args, opts: pulumi.CustomResourceOptions, name: string) => void);

function merge(base: unknown, overrides: unknown): unknown {
  if (!isPlainObject(base) || !isPlainObject(overrides)) return overrides;
  const merged = Object.entries(overrides).map(([key, value]) => [key, merge(base[key], value)]);
  return { ...base, ...Object.fromEntries(merged) };
}

/**
 * A child's constructor arguments after the user's transform.
 * @example new hcloud.Volume(...transformed(transform?.volume, `${name}-data`, { size }, { parent: this }))
 */
export function transformed<Args>(
  transform: Transform<Args> | undefined,
  name: string,
  args: NoInfer<Args>,
  opts: pulumi.CustomResourceOptions,
): [string, Args, pulumi.CustomResourceOptions] {
  if (transform === undefined) return [name, args, opts];
  if (typeof transform !== "function") return [name, merge(args, transform) as Args, opts];
  // Children share maps such as their labels, so the function gets a copy.
  const copy = mapLeaves(args, (leaf) => leaf) as Args;
  const options = { ...opts };
  (transform as (args: Args, opts: pulumi.CustomResourceOptions, name: string) => void)(copy, options, name);
  return [name, copy, options];
}
