// Every backup key that a platform, or a shared server on its own, has had. Backups outlive their service, and so must its key.
import * as pulumi from "@pulumi/pulumi";
import { DynamicResource } from "../core/pulumi/dynamic";
import { type Inventory, inventoryOf } from "../core/pulumi/inventory";

class BackupKeyring extends DynamicResource {
  declare readonly keys: pulumi.Output<Record<string, string | undefined>>;
  declare readonly rotated: pulumi.Output<Record<string, string[] | undefined>>;

  constructor(name: string, current: pulumi.Input<pulumi.Inputs>, parent: pulumi.Resource) {
    super(
      "BackupKeyring",
      name,
      { current, keys: pulumi.secret({}), rotated: {} },
      { parent, additionalSecretOutputs: ["keys"] },
    );
  }
}

const keyrings = new WeakMap<Inventory | object, { resource: BackupKeyring; current: pulumi.Inputs }>();

/** Keeps the keys of the services that are declared under `parent`, before anything asynchronous runs. */
export function declareKeyring(name: string, parent: pulumi.Resource): void {
  const current: pulumi.Inputs = {};
  const resource = new BackupKeyring(
    name,
    Promise.resolve().then(() => current),
    parent,
  );
  keyrings.set(inventoryOf(parent) ?? parent, { resource, current });
}

export const hasKeyring = (parent: pulumi.Resource): boolean => keyrings.has(inventoryOf(parent) ?? parent);

/** The key that the backups of that name were first written with. For a service that is new, that is `generated`. */
export function keptKey(
  name: string,
  generated: pulumi.Output<string>,
  parent: pulumi.Resource,
): pulumi.Output<string> {
  const keyring = keyrings.get(inventoryOf(parent) ?? parent);
  if (!keyring) return generated;
  keyring.current[name] = generated;
  return pulumi
    .secret(keyring.resource.keys[name])
    .apply((kept) => (kept === undefined ? generated : pulumi.output(kept)));
}

/** The names of all the keys that have followed the one of that name, and its own if there are any. `keyOf` reads one. */
export function keptKeys(
  first: string,
  parent: pulumi.Resource,
): { names: pulumi.Output<string[]>; keyOf(name: string): pulumi.Output<string> } {
  const ring = keyrings.get(inventoryOf(parent) ?? parent)?.resource;
  return {
    names: ring?.rotated.apply((all) => all?.[first] ?? []) ?? pulumi.output([]),
    keyOf: (name) => pulumi.secret(ring?.keys[name]).apply((key) => key ?? ""),
  };
}
