// What PostgreSQL and Garage share as components: one host, and members that other services link to.
import type * as pulumi from "@pulumi/pulumi";
import { refuse } from "../core/errors";
import { Component } from "../core/pulumi/component";
import { inventoryOf } from "../core/pulumi/inventory";
import { dangling } from "../core/schema/suggest";
import type { HostGroup } from "../hosts/group";
import { originalName } from "../hosts/placement";
import type { FleetTransforms } from "../hosts/servers";
import type { OnServer } from "../hosts/shared/declare";
import type { Service, ServiceSummary } from "./contract";
import type { HeldMember } from "./holdings";
import type { LinkTarget } from "./links/link";

export interface StoreArgs extends OnServer {
  /**
   * The network, SSH key and settings to share with other services. Services that link to this service must use the
   * same group.
   * @default a new group, made from `cloud`, `environment`, `rootDomain`, `dnsZone` and `hosts`
   */
  group?: HostGroup;
  /** Changes the arguments of the resources that this component creates. */
  transform?: FleetTransforms;
}

export abstract class StoreService extends Component implements Service {
  abstract readonly summary: pulumi.Output<ServiceSummary>;
  /** The passwords or keys of those that its arguments list. Each is a secret, and waits until it works. */
  readonly credentials: Record<string, pulumi.Output<string>> = {};
  readonly #targets: LinkTarget[] = [];

  /** Its databases or buckets, for `links`. */
  linkTargets(): LinkTarget[] {
    return [...this.#targets];
  }

  /** `renamedFrom` is the member's own earlier name, and `locale` a database's. */
  protected offer(
    target: LinkTarget & { kind: HeldMember["kind"]; member: string },
    more?: Pick<HeldMember, "renamedFrom" | "locale">,
  ): void {
    const held: HeldMember = { kind: target.kind, service: originalName(target), name: target.member, ...more };
    inventoryOf(this)?.note("members", `${held.kind} ${held.service}/${held.name}`, held);
    this.#targets.push(target);
  }

  protected member(kind: string, name: string): LinkTarget {
    const known = this.#targets.map(({ member = "" }) => member);
    if (!known.includes(name)) refuse(this.subject, [dangling([], kind, name, known)]);
    return this.#targets[known.indexOf(name)] as LinkTarget;
  }
}
