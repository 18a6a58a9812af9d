import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { type Path, refuse, under, ValidationError } from "../errors";
import { Deferred } from "../schema/deferred";
import { NOT_DEFERRABLE, parse } from "../schema/issues";
import { mapLeaves } from "../values";

/** An output or promise among a component's arguments. */
class Pending extends Deferred {
  readonly #source: pulumi.Input<unknown>;
  readonly #schema: z.ZodType | undefined;

  constructor(source: pulumi.Input<unknown>, schema?: z.ZodType) {
    super();
    this.#source = source;
    this.#schema = schema;
  }

  override expecting(schema: z.ZodType): Deferred {
    return new Pending(this.#source, schema);
  }

  validated(subject: string, path: Path): pulumi.Output<unknown> {
    const schema = this.#schema;
    const output = pulumi.output(this.#source as pulumi.Input<object>);
    if (!schema) return output;
    return output.apply((value) => {
      const result = parse(schema, value, false);
      if (!result.ok) throw new ValidationError(subject, under(path, result.problems));
      return result.value;
    });
  }
}

/**
 * Validates a component's arguments as a config file's would be, and fills in the defaults. Plain values are checked
 * at once, and outputs when they become known. `subject` names the component in errors.
 */
export function validateArgs<S extends z.ZodType>(subject: string, schema: S, args: unknown): z.output<S> {
  const given: Path[] = [];
  const wrapped = mapLeaves(args, (leaf, path) => {
    if (!pulumi.Output.isInstance(leaf) && !(leaf instanceof Promise)) return leaf;
    given.push(path);
    return new Pending(leaf);
  });
  const result = parse(schema, wrapped);
  if (!result.ok) throw new ValidationError(subject, result.problems);
  if (given.length === 0) return result.value;

  const kept = new Set<string>();
  const value = mapLeaves(result.value, (leaf, path) => {
    if (!(leaf instanceof Pending)) return leaf;
    kept.add(JSON.stringify(path));
    return leaf.validated(subject, path);
  });
  // An object schema with no required key would take an output for an empty map, and lose it.
  const lost = given.filter((path) => !kept.has(JSON.stringify(path))).map((path) => ({ path, ...NOT_DEFERRABLE }));
  refuse(subject, lost);
  return value as z.output<S>;
}
