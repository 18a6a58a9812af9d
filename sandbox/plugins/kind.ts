// How a stand-in describes one resource type of a provider that Pulumi bridges from Terraform.
import { z } from "zod";
import { canonicalJson } from "../../components/core/values";
import type { Answer, Created } from "./provider";
import type { Props, Value } from "./values";

export type Inputs<Shape extends z.ZodRawShape> = z.output<z.ZodObject<Shape>>;

/** Its methods see plain values: checked, with their defaults, and with no secret mark or unknown. */
export interface Kind<Shape extends z.ZodRawShape> {
  /** Only what the provider itself checks, at preview. What an API refuses belongs in `create` and `update`. */
  inputs: Shape;
  /** The reason, if the inputs do not go together. */
  conflict?(inputs: Inputs<Shape>): string | undefined;
  /** The inputs whose change replaces the resource. */
  replaces: string[];
  /** For one of `replaces`: the changes that only update after all. */
  harmless?: Record<string, (state: Value, wanted: Value) => boolean>;
  /** Outputs that the provider decides. One that is also an input keeps its value while it is not given. */
  computed: string[];
  secrets?: string[];
  /** For an input that is not compared with its output by plain equality. */
  same?: Record<string, (state: Value, wanted: Value, all: Props) => boolean>;
  /** The output to blame, if the resource must be replaced although no input changed. */
  expired?(state: Props, wanted: Props): string | undefined;
  /**
   * A missing `name` is made up from the logical one. With a name of the user's own, the bridge deletes before it
   * replaces, but only for resources written with Terraform's older SDK, and not with its plugin framework. The
   * latter also take their id from the stored outputs, and leave nothing in the state when their create fails.
   */
  autoName?: "sdk" | "framework";
  /** Like `update`, returns the outputs that differ from the inputs. */
  create(inputs: Inputs<Shape>): Answer<Created>;
  update?(id: string, inputs: Inputs<Shape>, state: Props): Answer<Props>;
  /** Returns the outputs that may have changed, or nothing if the resource is gone. Without it, none has. */
  read?(id: string, state: Props): Answer<Created | undefined>;
  /** Finds a resource by the id that the user gives. */
  import?(id: string): Answer<Created | undefined>;
  delete?(id: string, state: Props): Answer<void>;
}

export interface Lookup<Shape extends z.ZodRawShape> {
  inputs: Shape;
  call(inputs: Inputs<Shape>): Answer<Props>;
}

export type AnyKind = Kind<Record<string, z.ZodType>>;
export type AnyLookup = Lookup<Record<string, z.ZodType>>;

export const kind = <Shape extends z.ZodRawShape>(definition: Kind<Shape>) => definition as unknown as AnyKind;
export const lookup = <Shape extends z.ZodRawShape>(definition: Lookup<Shape>) => definition as unknown as AnyLookup;

export const equal = (a: Value, b: Value): boolean => canonicalJson(a ?? null) === canonicalJson(b ?? null);

/** Drops repeats and fixes the order, so that two sets are equal when their lists are. */
export function asSet<T extends Value>(items: T[]): T[] {
  const unique = new Map(items.map((item) => [canonicalJson(item), item]));
  return [...unique].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, item]) => item);
}

export const setOf = <T extends Value>(item: z.ZodType<T>) => z.array(item).transform((items) => asSet(items));
