// Reads a stack's servers and releases, for the commands and the policy pack.
import { at, croftKind, hcloudKind, required, type Resource, textAt } from "../core/planned";
import { dynamicIn, dynamicType, inputsOf, placeOf, type StackResource } from "../core/stack";
import type { SetupProps } from "./base/setup-provider";
import { ALERTS_FILE } from "./base/watch/places";
import { NAME_LABEL } from "./placement";
import type { ReleaseProps } from "./release/props";
import type { SlotProps } from "./shared/slot-provider";
import type { Login, Target } from "./ssh/target";

/** A service on one server. A shared server counts as a service too, under its own name, with its extras as its release. */
export interface HostIdentity {
  server: string;
  service: string;
  instance: number;
  /** The name that the config has for the server, if services share it. */
  sharedServer?: string;
}

export interface ReachedHost extends Target, HostIdentity {
  /** `<project>-<stack>` */
  stack: string;
  /** The component's URN. Its releases and steps are below that. */
  owner: string | undefined;
  /** Whether it has data on a volume. */
  hasVolumes: boolean;
}

function identify(resources: readonly StackResource[], parent: string | undefined, server: string): HostIdentity {
  const firewall = resources.find((it) => it.type === "hcloud:index/firewall:Firewall" && it.parent === parent);
  const labels = firewall?.outputs?.labels as Record<string, string> | undefined;
  const service = labels?.[NAME_LABEL] ?? labels?.["croft/service"] ?? server;
  const isShared = resources.some(({ urn, type }) => urn === parent && type === "croft:index:Server");
  return { server, service, instance: Number(server.split("-").at(-1)), ...(isShared && { sharedServer: service }) };
}

function reached({ urn, parent, state }: { urn: string; parent?: string; state: Target }) {
  const { serverId, address, hostKey, clientKey, connectTimeout, renderTo, jump } = state;
  const { stack, project } = placeOf(urn);
  return {
    serverId,
    address,
    hostKey,
    clientKey,
    connectTimeout,
    renderTo,
    jump,
    stack: `${project}-${stack}`,
    owner: parent,
  };
}

/** A host counts from first contact on, as a failed first release is when its logs are most wanted. */
export function reachedIn(resources: readonly StackResource[]): ReachedHost[] {
  const servers = dynamicIn<SetupProps>(resources, "HostSetup").map((step) => {
    const identity = identify(resources, step.parent, step.state.server);
    return { ...reached(step), ...identity, hasVolumes: step.state.volumes.length > 0 && !identity.sharedServer };
  });
  const slots = dynamicIn<SlotProps>(resources, "HostSlot").map((step) => {
    const { server, service, sharedServer, slot, keepsData } = step.state;
    return { ...reached(step), server, service, sharedServer, slot, instance: 0, hasVolumes: keepsData };
  });
  return [...servers, ...slots].sort((a, b) => a.service.localeCompare(b.service) || a.instance - b.instance);
}

/** The hosts whose order or first contact has failed. */
export function unfinishedIn(resources: readonly StackResource[], reached: readonly HostIdentity[]): HostIdentity[] {
  return resources
    .filter(({ type }) => type === dynamicType("HostStop"))
    .map((step) => ({ ...inputsOf<Login>(step), parent: step.parent }))
    .filter(({ server, renderTo }) => renderTo === undefined && !reached.some((host) => host.server === server))
    .map(({ server, parent }) => identify(resources, parent, server));
}

/** The release that has passed on a host, if any. */
export function releaseOn<Props extends ReleaseProps>(
  resources: readonly StackResource[],
  { server, owner }: ReachedHost,
): (Props & { urn: string }) | undefined {
  const found = dynamicIn<Props>(resources, "HostRelease").find(
    (it) => it.parent === owner && it.state.server === server,
  );
  return found && { ...found.state, urn: found.urn };
}

/** A server's base that is planned. */
export function plannedBase(resource: Resource): { hasAlerts: boolean } | undefined {
  if (croftKind(resource) !== "HostBase") return undefined;
  const files = required(at(resource.props, "files"), "its files");
  return { hasAlerts: at(files, ALERTS_FILE) !== undefined };
}

export const isHostVolume = (resource: Resource): boolean =>
  hcloudKind(resource) === "Volume" &&
  at(resource.props, "labels", "croft/service") !== undefined &&
  /-\d+-(data|backup)$/.test(textAt(resource.props, "name") ?? "");

/** No look-up lists subnets, so any network that has none in the state may have one at Hetzner. */
export function lacksSubnet(state: readonly StackResource[]): boolean {
  const divided = state.filter(({ type }) => type.endsWith(":NetworkSubnet")).map(inputsOf<{ networkId: number }>);
  return state.some(
    (it) =>
      it.type === "hcloud:index/network:Network" &&
      it.urn.includes("croft:index:HostGroup$") &&
      !divided.some(({ networkId }) => String(networkId) === it.id),
  );
}

export const isBootstrapKey = ({ urn }: StackResource): boolean => /-bootstrap-key-\d+$/.test(urn);

/** The user data of one of Croft's servers, less the host key, which serves only until first contact replaces it. */
export function ownUserData({ props }: Resource): { text: string | undefined } | undefined {
  if (at(props, "labels", "croft/generation") === undefined) return undefined;
  return { text: textAt(props, "userData")?.replace(/^ssh_keys:\n( {2}.*\n)+/m, "") };
}
