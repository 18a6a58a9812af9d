// Each output costs the SDK some dozens of promises, and `pulumi.all` makes two more outputs for each that it is given.
// These helpers make few. No output may hold a resource: the SDK would walk all that it refers to, many times over.
import * as pulumi from "@pulumi/pulumi";
import { isPlainObject } from "../values";

/** Whether there is an output or a promise anywhere in the value. */
export function isPending(value: unknown): boolean {
  if (Array.isArray(value) || isPlainObject(value)) return Object.values(value).some(isPending);
  return value instanceof Promise || pulumi.Output.isInstance(value);
}

/** The value, for what must wait until these resources are done. It stays known in a preview, as an URN does. */
export function after<T>(resources: readonly pulumi.Resource[], value: pulumi.Input<T>): pulumi.Output<T> {
  const [first, ...rest] = resources;
  const done: pulumi.Output<unknown> =
    first && rest.length === 0 ? first.urn : pulumi.all(resources.map(({ urn }) => urn));
  return done.apply(() => value as T);
}

/** Resolves once the engine has made the resource what the program says. */
export const registered = ({ urn }: pulumi.Resource): Promise<unknown> => new Promise((resolve) => urn.apply(resolve));

/** The options of a resource that waits for a promise. Unlike a dependency, that leaves nothing in the state. */
export function delayed<Options extends pulumi.ResourceOptions>(opts: Options, until: Promise<unknown>): Options {
  return { ...opts, dependsOn: until.then(() => opts.dependsOn ?? []) };
}

type Declaration<Args> = [name: string, args: Args, opts: pulumi.CustomResourceOptions];

/**
 * The constructor arguments of an official provider's resource whose `dependsOn` is a promise. Its class would put that
 * promise into an output, so a transformation sets it afterwards.
 */
export function withLateDependencies<Args>([name, args, { dependsOn, ...rest }]: Declaration<Args>): Declaration<Args> {
  const restore: pulumi.ResourceTransformation = ({ props, opts }) => ({ props, opts: { ...opts, dependsOn } });
  return [name, args, { ...rest, transformations: [restore, ...(rest.transformations ?? [])] }];
}

type Resources = pulumi.Input<pulumi.Resource>[];
export type Dependencies = pulumi.Input<Resources>;

/** A `dependsOn` with more resources, which are asked for once the program has declared them. */
export function withMore(given: Dependencies, more: () => pulumi.Resource[]): Dependencies {
  const join = (others: Resources): Resources => [...others, ...more()];
  return Array.isArray(given) || given instanceof Promise ? Promise.resolve(given).then(join) : given.apply(join);
}
