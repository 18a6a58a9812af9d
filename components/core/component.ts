import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { withAdoption } from "./adoption";
import { validateArgs } from "./arguments";
import { refuse } from "./errors";
import { unknownKey } from "./suggest";

/** The base of Croft's components. It hands the engine no arguments, which would be kept in state in the clear. */
export abstract class Component extends pulumi.ComponentResource {
  readonly #name: string;
  readonly #subject: string;
  readonly #parent: pulumi.Resource | undefined;

  protected constructor(type: string, name: string, opts?: pulumi.ComponentResourceOptions) {
    super(`croft:index:${type}`, name, {}, withAdoption(opts));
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

  /** Validates the arguments and fills in defaults. `children` are the keys that `args.transform` may have. */
  protected validate<S extends z.ZodType>(
    schema: S,
    { transform, ...args }: { transform?: object },
    children: readonly string[] = [],
  ): z.output<S> {
    const unknown = Object.keys(transform ?? {}).filter((child) => !children.includes(child));
    refuse(
      this.#subject,
      unknown.map((child) => unknownKey(["transform"], child, children)),
    );
    return validateArgs(this.#subject, schema, args);
  }
}
