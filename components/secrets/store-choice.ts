// Which store a component's secrets go to. It is set on a parent, so that it reaches the secrets of its services too.
import path from "node:path";
import type * as pulumi from "@pulumi/pulumi";
import type { Scope } from "../core/names";
import { Component } from "../core/pulumi/component";
import { percentEncode } from "../core/text";
import type { StoreSettings } from "./store";

const chosen = new WeakMap<pulumi.Resource, StoreSettings>();

/** Keeps the records of the secrets that are declared under `parent` from now on in that store. */
export function useSecretStore(parent: pulumi.Resource, store: StoreSettings): void {
  const directory = store.type === "pass" && store.directory && (path.relative(process.cwd(), store.directory) || ".");
  chosen.set(parent, directory ? { type: "pass", directory } : { type: store.type });
}

export function secretStoreOf(resource: pulumi.Resource | undefined): StoreSettings | undefined {
  if (!resource) return undefined;
  return chosen.get(resource) ?? secretStoreOf(Component.parentOf(resource));
}

/** Where a secret's record is in a store. `component` may be any text, and stays one step of the path. */
export function storeEntry({ cloud, environment }: Scope, component: string): string {
  return [cloud, environment, percentEncode(component).replace(/^\./, "%2E")].join("/");
}
