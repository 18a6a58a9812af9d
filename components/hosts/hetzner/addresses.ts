// A host's public addresses.
import * as hcloud from "@pulumi/hcloud";
import * as pulumi from "@pulumi/pulumi";
import { inventoryOf } from "../../core/pulumi/inventory";
import { transformed } from "../../core/pulumi/transform";
import { HostMove } from "../resources";
import { apiAccess, isProtected, type Machine, type PrimaryIps } from "./machine";

/**
 * They must exist before their server is ordered, and be able to go if that fails. Pulumi's `protect` would prevent that,
 * so `HostMove` bears it in their place, and the survey refuses a move that would lose addresses in use.
 */
export function createPrimaryIps(machine: Machine, protect: boolean): PrimaryIps {
  const { name, server, labels, survey, parent, transform } = machine;
  // A move deletes the addresses before the server, so they wait for the check of its type too.
  const location = pulumi
    .output(machine.location.then(async (wanted) => [wanted, (await survey.addresses(names))[0]] as const))
    .apply(([wanted, live]) =>
      live?.location === wanted ? pulumi.output(wanted) : survey.precondition(server).checked.apply(() => wanted),
    );
  const plan = (type: keyof PrimaryIps): [string, hcloud.PrimaryIpArgs, pulumi.CustomResourceOptions] => {
    const args = { name: `${server}-${type}`, type, location, labels, autoDelete: false, deleteProtection: protect };
    const opts = { parent, deleteBeforeReplace: true, dependsOn: machine.guard };
    return transformed<hcloud.PrimaryIpArgs>(transform?.primaryIp, `${name}-${type}`, args, opts);
  };
  const plans = { ipv4: plan("ipv4"), ipv6: plan("ipv6") };
  const names: unknown[] = Object.values(plans).map(([, args]) => args.name);
  const held = Object.values(plans).some(([, args, opts]) => isProtected(args, opts));
  machine.parts[`the addresses of ${server}`] = held;

  const leaving = machine.location.then((wanted) => survey.leavingAddresses(server, names, wanted, held));
  inventoryOf(parent)?.require(leaving);
  const move = leaving.then((addresses) =>
    addresses.length > 0 ? location.apply(() => ({ addresses, api: apiAccess(plans.ipv4[2]) })) : undefined,
  );
  const step = new HostMove(`${name}-move`, { server, move }, { parent, protect: held });
  const create = (type: keyof PrimaryIps, dependsOn: pulumi.Resource): hcloud.PrimaryIp => {
    const [child, args, opts] = plans[type];
    return new hcloud.PrimaryIp(child, args, pulumi.mergeOptions(opts, { dependsOn }));
  };
  const ipv4 = create("ipv4", step);
  // In a move, the first address takes the server with it, and the second cannot go until then.
  return { ipv4, ipv6: create("ipv6", ipv4) };
}
