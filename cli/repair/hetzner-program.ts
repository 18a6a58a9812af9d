// Runs inside a preview: looks at Hetzner for what a killed update was creating.
import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { FINDERS } from "../../components/hosts/hetzner/finders";

export interface Lookup {
  type: string;
  inputs: Record<string, unknown>;
  /** The settings of the provider that was creating it. */
  settings: hcloud.ProviderArgs;
}

/** The id of each, or an empty text where Hetzner does not have it. */
export function answer(lookups: Lookup[]): pulumi.Input<string>[] {
  const providers = new Map<string, hcloud.Provider>();
  return lookups.map(({ type, inputs, settings }) => {
    const key = JSON.stringify(settings);
    const provider = providers.get(key) ?? new hcloud.Provider(`hetzner-${providers.size}`, settings);
    providers.set(key, provider);
    return pulumi.output(FINDERS[type]?.(inputs as never, { provider })).apply((id) => id ?? "");
  });
}
