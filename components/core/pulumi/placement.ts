import type * as pulumi from "@pulumi/pulumi";
import { entryKey, type Scope } from "../names";

interface Entry {
  name: string;
  namespace?: pulumi.Input<string>;
}

/** What a platform gives the components of its entries: their names, namespace, scope and options. */
export class Placement {
  constructor(
    readonly platform: string,
    readonly scope: Scope,
    readonly namespace: string | undefined,
    /** The default for what holds data. */
    readonly protect: boolean,
    readonly opts: { parent: pulumi.Resource; dependsOn?: pulumi.Resource[] },
  ) {}

  /** What the platform's maps hold an entry under. */
  key(entry: Entry): string {
    return entryKey(entry, this.namespace);
  }

  /** The name of an entry's component. */
  name(entry: Entry): string {
    return `${this.platform}-${this.key(entry).replace("/", ".")}`;
  }

  /** An entry as its component's arguments. */
  args<T extends Entry>(entry: T): T & Scope {
    return { ...entry, ...this.scope, namespace: entry.namespace ?? this.namespace };
  }
}
