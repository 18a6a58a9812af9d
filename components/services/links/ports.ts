// The firewall rules of one link.
import type * as pulumi from "@pulumi/pulumi";
import type { GrantProps } from "../../hosts/base/grant-provider";
import type { HostGroup } from "../../hosts/group";
import type { Host } from "../../hosts/host";
import type { Placed } from "../../hosts/placement";
import { placesIn } from "../../hosts/shared/declare";
import { serverIn } from "../../hosts/shared/server";
import { networkOf, slotFor } from "../../hosts/slot";
import { HostStep, type StepHost } from "../../hosts/ssh/host-step";
import type { StepProps } from "../../hosts/ssh/step-provider";
import type { LinkTarget } from "./link";

/** A rule belongs to the server, and so it must be taken away when only a slot goes. */
const onServer = (host: Host, release: pulumi.Resource): StepHost => ({ ...host, release, endsWith: host.ipv4 });

/**
 * Opens the target's ports to a service. `name` starts the names of the steps, and `file` those of their files. Both say which
 * shared servers the ends are on, so that after a move the old rules last until the old copy has stopped.
 */
export function openPort(
  name: string,
  file: string,
  { group, config }: { group: HostGroup; config: Placed },
  { listener }: LinkTarget,
  parent: pulumi.Resource,
): pulumi.Resource[] {
  const { hosts = [], port = 0, ports } = listener ?? {};
  const from = serverIn(group, config.server);
  const to = hosts[0]?.sharedServer;
  const ends = `${from ? `.from.${from.id}` : ""}${to ? `.to.${to}` : ""}`;
  const step = (
    child: string,
    host: StepHost,
    rule: Omit<GrantProps, "grant" | "port" | keyof StepProps>,
    dependsOn: pulumi.Resource[],
  ) =>
    new HostStep<GrantProps>(
      "HostGrant",
      `${name}-${child}${ends}`,
      host,
      { grant: file + ends, port, ports, ...rule },
      { parent, dependsOn },
    );

  // This comes first, as it keeps the neighbours from using what the other end opens to the whole server.
  const own = from?.nodes.host;
  const way = { sources: hosts.map(({ privateAddress }) => privateAddress), bridge: networkOf(slotFor(config)).bridge };
  const out = own && hosts.length > 0 ? [step("out", onServer(own, own.base), way, [])] : [];
  const sources = placesIn(group, config).map(({ privateAddress }) => privateAddress);
  const ins = hosts.flatMap((host, index) =>
    host.name === own?.name ? [] : [step(String(index), onServer(host, host.release), { sources }, out)],
  );
  // Within one server no rule waits for the target's release, and the link still must.
  return [...out, ...ins, ...(ins.length < hosts.length ? hosts.map(({ release }) => release) : [])];
}
