// Reads a stack's servers and releases, for the commands and the policy pack.
import { at, croftKind, hcloudKind, listAt, type Resource, textAt } from "../core/planned";
import { dynamicIn, dynamicType, inputsOf, placeOf, type StackResource } from "../core/stack";
import type { SetupProps } from "./base/setup-provider";
import { NAME_LABEL } from "./placement";
import type { ReleaseProps } from "./release/props";
import type { Login, Target } from "./ssh/target";

export interface HostIdentity {
  server: string;
  service: string;
  instance: number;
}

export interface ReachedHost extends Target, HostIdentity {
  /** `<project>-<stack>` */
  stack: string;
  hasVolumes: boolean;
}

function identify(resources: readonly StackResource[], parent: string | undefined, server: string): HostIdentity {
  const firewall = resources.find((it) => it.type === "hcloud:index/firewall:Firewall" && it.parent === parent);
  const labels = firewall?.outputs?.labels as Record<string, string> | undefined;
  const service = labels?.[NAME_LABEL] ?? labels?.["croft/service"] ?? server;
  return { server, service, instance: Number(server.split("-").at(-1)) };
}

/** A host counts from first contact on, as a failed first release is when its logs are most wanted. */
export function reachedIn(resources: readonly StackResource[]): ReachedHost[] {
  return dynamicIn<SetupProps>(resources, "HostSetup")
    .map(({ urn, parent, state }) => {
      const { server, serverId, address, hostKey, clientKey, connectTimeout, renderTo, jump, volumes } = state;
      const { stack, project } = placeOf(urn);
      return {
        ...{ serverId, address, hostKey, clientKey, connectTimeout, renderTo, jump },
        ...identify(resources, parent, server),
        stack: `${project}-${stack}`,
        hasVolumes: volumes.length > 0,
      };
    })
    .sort((a, b) => a.service.localeCompare(b.service) || a.instance - b.instance);
}

/** The hosts whose order or first contact has failed. */
export function unfinishedIn(resources: readonly StackResource[], reached: readonly HostIdentity[]): HostIdentity[] {
  return resources
    .filter(({ type }) => type === dynamicType("HostStop"))
    .map((step) => ({ ...inputsOf<Login>(step), parent: step.parent }))
    .filter(({ server, renderTo }) => renderTo === undefined && !reached.some((host) => host.server === server))
    .map(({ server, parent }) => identify(resources, parent, server));
}

/** The releases that have passed, by server. */
export function releasesIn<Props extends ReleaseProps>(
  resources: readonly StackResource[],
): Map<string, Props & { urn: string }> {
  return new Map(dynamicIn<Props>(resources, "HostRelease").map(({ urn, state }) => [state.server, { ...state, urn }]));
}

/** The name of a server that is planned with volumes. */
export const statefulServer = (resource: Resource): string | undefined =>
  croftKind(resource) === "HostSetup" && listAt(resource.props, "volumes").length > 0
    ? textAt(resource.props, "server")
    : undefined;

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
