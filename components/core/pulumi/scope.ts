import * as pulumi from "@pulumi/pulumi";
import { type Scope, toLabel } from "../names";

/** A component's scope. Used alone, a component takes it from the Pulumi project and stack. */
export function scopeOf({ cloud, environment }: Partial<Scope>): Scope {
  return { cloud: cloud ?? toLabel(pulumi.getProject()), environment: environment ?? toLabel(pulumi.getStack()) };
}

/** The stack's organization. The SDK throws where mocks name none, so those get the name that a file backend has. */
export function organizationName(): string {
  try {
    return pulumi.getOrganization();
  } catch {
    return "organization";
  }
}

/** One value for each deployment, as one process may run many under the Automation API or under mocks. */
export function perDeployment<T>(make: () => T): () => T {
  const values = new WeakMap<object, T>();
  return () => {
    const deployment = pulumi.runtime.getMonitor() ?? values;
    if (!values.has(deployment)) values.set(deployment, make());
    return values.get(deployment) as T;
  };
}
