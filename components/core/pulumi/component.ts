import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { refuse } from "../errors";
import { unknownKey } from "../schema/suggest";
import { withAdoption } from "./adoption";
import { validateArgs } from "./arguments";
import { Inventory, inventoryOf } from "./inventory";

/** The base of Croft's components. It hands the engine no arguments, which would be kept in state in the clear. */
export abstract class Component extends pulumi.ComponentResource {
  readonly #name: string;
  readonly #subject: string;
  readonly #parent: pulumi.Resource | undefined;
  readonly #inventory: Inventory | undefined;

  /** One that `holdsData` keeps an inventory, unless it is inside another that does, and ends with `finish`. */
  protected constructor(
    type: string,
    name: string,
    opts?: pulumi.ComponentResourceOptions,
    holdsData: boolean = false,
  ) {
    const inventory = holdsData && !inventoryOf(opts?.parent) ? new Inventory(name) : undefined;
    super(`croft:index:${type}`, name, {}, withAdoption(inventory?.options(opts) ?? opts));
    this.#inventory = inventory;
    this.#name = name;
    this.#subject = `${type} "${name}"`;
    this.#parent = opts?.parent;
  }

  /** The parent of one of Croft's components. */
  static parentOf(resource: pulumi.Resource): pulumi.Resource | undefined {
    return #parent in resource ? resource.#parent : undefined;
  }

  /** The name that the component was declared with. */
  get componentName(): string {
    return this.#name;
  }

  /** How errors name this component. */
  protected get subject(): string {
    return this.#subject;
  }

  /** Says that all children are declared. */
  protected finish(outputs: pulumi.Inputs): void {
    this.#inventory?.close(this);
    this.registerOutputs(outputs);
  }

  /** Lists the component in the inventory of the one that it is in, if any. */
  protected note(section: string, entry: object): void {
    const inventory = inventoryOf(this);
    inventory?.note(section, `${this.#subject.split(" ")[0]} ${inventory.idOf(this.#name)}`, entry);
  }

  /** Validates the arguments and fills in defaults. `children` are the keys that `args.transform` may have. */
  protected validate<S extends z.ZodType>(
    schema: S,
    { transform, ...args }: { transform?: object },
    children: readonly string[] = [],
  ): z.output<S> {
    const unknown = Object.keys(transform ?? {}).filter((child) => !children.includes(child));
    const problems = unknown.map((child) => unknownKey(["transform"], child, children));
    refuse(this.#subject, problems);
    return validateArgs(this.#subject, schema, args);
  }
}
