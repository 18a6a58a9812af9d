// A service's HTTP endpoint as something to link to.
import type { Input } from "@pulumi/pulumi";
import type { HostGroup } from "../../hosts/group";
import type { Host } from "../../hosts/host";
import { portIn, type Slot } from "../../hosts/slot";
import type { LinkTarget } from "./link";
import type { SERVICE_VARIABLES } from "./variables";

/** Where Caddy serves the endpoint on the private network, as plain HTTP. */
export const endpointPort = (slot: Slot): number => portIn(slot, 8000);

/** `url` is the public one, as it is once it is served and before. A worker has none, and offers nothing. */
export function endpointTargets(
  { name, renamedFrom }: Pick<LinkTarget, "name" | "renamedFrom">,
  group: HostGroup,
  hosts: readonly Host[],
  port: number,
  url: Record<"served" | "early", Input<string>> | undefined,
): LinkTarget[] {
  const host = hosts[0]?.privateAddress;
  if (url === undefined || host === undefined) return [];
  const variables: Record<(typeof SERVICE_VARIABLES)[number], Input<string>> = {
    SERVICE_URL: `http://${host}:${port}`,
    SERVICE_HOST: host,
    SERVICE_PORT: String(port),
    SERVICE_PUBLIC_URL: url.served,
  };
  const early = { ...variables, SERVICE_PUBLIC_URL: url.early };
  return [
    {
      kind: "service",
      name,
      renamedFrom,
      listener: { group, hosts, port },
      grant: () => ({ variables, early }),
    },
  ];
}
