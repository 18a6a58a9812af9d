// What a platform, or a service on its own, holds. A program cannot see the state, so it hands a list to one resource, whose
// provider compares that with the last and refuses what would lose data. All else waits for that, with or without a preview.
import * as pulumi from "@pulumi/pulumi";
import { DynamicResource } from "./dynamic";
import { delayed, registered } from "./outputs";

/** A resource that changes nothing, and may refuse a run. */
export abstract class Guard extends DynamicResource {
  /** What has this does not wait for the inventory. It is a getter, as it is read before a constructor has set any field. */
  get precedesInventory(): true {
    return true;
  }
}

class InventoryRecord extends Guard {
  constructor(name: string, holdings: object, parent: pulumi.Resource) {
    super("Inventory", name, { holdings }, { parent });
  }
}

const inventories = new WeakMap<pulumi.Resource, Inventory>();

/** That of the component which the resource is in, or is. */
export const inventoryOf = (resource: pulumi.Resource | undefined): Inventory | undefined =>
  resource && inventories.get(resource);

export class Inventory {
  readonly #holdings: Record<string, Record<string, object>> = {};
  readonly #checks: Promise<unknown>[] = [];
  readonly #resources: pulumi.Resource[] = [];
  readonly #passed: Promise<unknown>;
  #pass: (when?: Promise<unknown>) => void = () => undefined;
  #owner: pulumi.Resource | undefined;
  #protects = false;

  /** `name` is the component's. */
  constructor(private readonly name: string) {
    this.#passed = new Promise((resolve) => (this.#pass = resolve));
    // A constructor that throws never closes its inventory. That ends a deployment, but under mocks a test goes on.
    if (!pulumi.runtime.hasEngine()) queueMicrotask(() => this.#pass());
  }

  /** The options with which the component, and all below it, take part. */
  options(opts: pulumi.ComponentResourceOptions = {}): pulumi.ComponentResourceOptions {
    return { ...opts, transformations: [...(opts.transformations ?? []), (child) => this.#admit(child)] };
  }

  #admit(child: pulumi.ResourceTransformationArgs): pulumi.ResourceTransformationResult | undefined {
    const { resource, type, props, opts } = child;
    inventories.set(resource, this);
    this.#owner ??= resource;
    // A check may need a plugin's provider, and so its component.
    const isCustom = resource instanceof pulumi.CustomResource && !(resource instanceof pulumi.ProviderResource);
    const waits = isCustom || (type.startsWith("croft:") && resource !== this.#owner);
    if (!waits || "precedesInventory" in resource) return undefined;
    if (isCustom) this.#resources.push(resource);
    this.#protects ||= opts.protect === true;
    return { props, opts: delayed(opts, this.#passed) };
  }

  /** Lists something, in plain values: an output would have to wait for the inventory. */
  note(section: string, id: string, entry: object): void {
    (this.#holdings[section] ??= {})[id] = entry;
  }

  /** The id of a child, which stays the same when the whole component is renamed with an alias. */
  idOf(child: string): string {
    return child.startsWith(`${this.name}-`) ? child.slice(this.name.length + 1) : child;
  }

  /** Adds a refusal that must come before the first change too. */
  require(check: Promise<unknown>): void {
    this.#checks.push(check);
  }

  /** The same for a guard in a component under `parent`. Further down, it would itself be waiting. */
  requireGuard(guard: Guard, parent: pulumi.Resource | undefined): void {
    if (parent === this.#owner) this.require(registered(guard));
  }

  /** Call it once the component has declared all its children. */
  close(parent: pulumi.Resource): void {
    const compare = (): Promise<unknown> =>
      pulumi.runtime.hasEngine() && pulumi.log.hasErrors()
        ? new Promise(() => undefined)
        : registered(new InventoryRecord(`${this.name}-inventory`, this.#holdings, parent));
    this.#pass(Promise.all(this.#checks).then(compare));

    // Where the component is destroyed or removed, none of this code runs, and Pulumi deletes all that it can before it meets
    // what is protected. This makes it meet that first. Its error shows nothing but the name.
    const lock = this.#protects ? { protect: true, dependsOn: [...this.#resources] } : {};
    const name = `${this.name}-lock-to-lift-it-set-protect-false-and-run-up`;
    new pulumi.ComponentResource("croft:index:Lock", name, {}, { parent, ...lock });
  }
}
