import { z } from "zod";
import { lookup } from "../kind";
import type { Props } from "../values";
import { selector } from "./api";
import { LOCATIONS, SERVER_TYPES, isAvailable } from "./catalog";
import { firewalls } from "./firewall";
import { networks } from "./network";
import { primaryIps } from "./primary-ip";
import { changeProject, type Labels, readProject } from "./project";
import { servers } from "./server";
import { sshKeys } from "./ssh-key";
import { volumes } from "./volume";
import { findZone, zones } from "./zone";

const identity = { id: z.int().optional(), name: z.string().optional() };
const text = z.string().optional();

/** Finds the one item that matches the first argument given. */
function only(noun: string, items: Props[], args: Props): Props {
  const [key, value] = Object.entries(args).find(([, given]) => given !== undefined && given !== "") ?? [];
  if (key === undefined) throw new Error(`to look up a ${noun}, give one of ${Object.keys(args).join(", ")}`);
  const selects = key === "withSelector" && selector(String(value));
  const [found, ...more] = items.filter((item) => (selects ? selects(item.labels as Labels) : item[key] === value));
  if (!found) throw new Error(`${noun} not found: ${key}=${value}`);
  if (more.length > 0) throw new Error(`more than one ${noun} found: ${key}=${value}`);
  return { ...found, [key]: value };
}

type Records = { noun: string; all(): Props[] };

const get = (records: Records, more: Record<string, typeof text> = {}) =>
  lookup({
    inputs: { ...identity, ...more, withSelector: text },
    call: (args) => only(records.noun, records.all(), args),
  });

const getAll = (key: string, records: Records) =>
  lookup({
    inputs: { withSelector: z.string() },
    call({ withSelector }) {
      const found = records.all().filter(({ labels }) => selector(withSelector)(labels as Labels));
      return { id: withSelector, withSelector, [key]: found };
    },
  });

const getZone = lookup({
  inputs: { ...identity, withSelector: text },
  async call(args) {
    await changeProject((project) => findZone(project, args.name ?? ""));
    return only(zones.noun, zones.all(), args);
  },
});

const getZoneRrsets = lookup({
  inputs: { zone: z.string(), withSelector: z.string() },
  call({ zone, withSelector }) {
    const found = readProject().rrsets.filter((rrset) => rrset.zone === zone && selector(withSelector)(rrset.labels));
    const rrsets = found.map((rrset) => ({ ...rrset, id: `${rrset.name}/${rrset.type}` }));
    return { id: withSelector, zone, withSelector, rrsets };
  },
});

function serverTypes(): Props[] {
  const current = { isDeprecated: false, deprecationAnnounced: "", unavailableAfter: "" };
  const offer = (name: string) => ({ id: LOCATIONS.indexOf(name) + 1, name, ...current });
  return SERVER_TYPES.map((type, index) => ({
    ...type,
    ...current,
    id: index + 1,
    description: type.name.toUpperCase(),
    storageType: "local",
    locations: type.locations.map((name) => ({ ...offer(name), available: isAvailable(type.name, name) })),
  }));
}

export const lookups = {
  getFirewall: get(firewalls),
  getFirewalls: getAll("firewalls", firewalls),
  getNetwork: get(networks),
  getNetworks: getAll("networks", networks),
  getPrimaryIp: get(primaryIps, { ipAddress: text }),
  getPrimaryIps: getAll("primaryIps", primaryIps),
  getServer: get(servers),
  getServers: getAll("servers", servers),
  getServerType: lookup({ inputs: identity, call: (args) => only("server type", serverTypes(), args) }),
  getServerTypes: lookup({ inputs: {}, call: () => ({ id: "all", serverTypes: serverTypes() }) }),
  getSshKey: get(sshKeys, { fingerprint: text }),
  getSshKeys: getAll("sshKeys", sshKeys),
  getVolume: get(volumes),
  getVolumes: getAll("volumes", volumes),
  getZone,
  getZoneRrsets,
  getZones: lookup({ inputs: {}, call: () => ({ id: "zones", zones: zones.all() }) }),
};
