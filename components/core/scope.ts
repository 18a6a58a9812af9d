import * as pulumi from "@pulumi/pulumi";
import { type Scope, toLabel } from "./names";

/** A component's scope. Used alone, a component takes it from the Pulumi project and stack. */
export function scopeOf({ cloud, environment }: Partial<Scope>): Scope {
  return { cloud: cloud ?? toLabel(pulumi.getProject()), environment: environment ?? toLabel(pulumi.getStack()) };
}
