import { isIPv4, isIPv6 } from "node:net";
import { z } from "zod";
import { equal, kind, setOf } from "../kind";
import type { Props } from "../values";
import { add, checkLabels, demand, fieldsOf, findByIdOrName, isHostname, labels, records, refuse, remove } from "./api";
import { followUp } from "./faults";
import { changeProject, type Project, readProject, type Rrset, type Zone as ZoneRecord } from "./project";

const DEFAULT_TTL = 3600;
const MAX_RECORDS = 50;
const NAMESERVERS = ["hydrogen.ns.hetzner.com.", "oxygen.ns.hetzner.com.", "helium.ns.hetzner.de."];
const TYPES = "A AAAA CAA CNAME DS HINFO HTTPS MX NS PTR RP SRV SVCB TLSA TXT".split(" ");

const VALUES: Record<string, { test(value: string): boolean; rule: string }> = {
  A: { test: isIPv4, rule: "an IPv4 address" },
  AAAA: { test: isIPv6, rule: "an IPv6 address" },
  CNAME: { test: (value) => /^[\w.-]+$/.test(value), rule: "a host name" },
  TXT: {
    test: (value) => /^("([^"\\]|\\.){0,255}" ?)+$/.test(value),
    rule: "one or more quoted strings of at most 255 characters",
  },
};

const isZoneName = (name: string) => isHostname(name) && name === name.toLowerCase() && name.includes(".");

/** Names under `.example` and `.test` count as registered in the project already, as a team's own domain would be. */
export function findZone(project: Project, idOrName: string): ZoneRecord | undefined {
  const zone = findByIdOrName(project.zones, idOrName);
  if (zone || !isZoneName(idOrName) || !/\.(example|test)$/.test(idOrName)) return zone;
  return add(project, project.zones, { name: idOrName, labels: {}, ttl: DEFAULT_TTL, deleteProtection: false });
}

const checkTtl = (ttl = DEFAULT_TTL) => demand(ttl >= 60, "ttl", "must be at least 60");

export const zones = records("zones", "zone", (zone) => ({
  ...fieldsOf(zone),
  mode: "primary",
  registrar: "other",
  primaryNameservers: [],
  authoritativeNameservers: { assigneds: NAMESERVERS },
}));

export const Zone = kind({
  inputs: {
    name: z.string(),
    mode: z.literal("primary", "the sandbox's stand-in knows only primary zones"),
    ttl: z.int32().default(DEFAULT_TTL),
    deleteProtection: z.boolean().optional(),
    labels,
  },
  replaces: ["name", "mode"],
  computed: ["deleteProtection", "registrar", "primaryNameservers", "authoritativeNameservers"],
  autoName: "framework",
  read: zones.reading.read,
  async import(idOrName) {
    const zone = await changeProject((project) => findZone(project, idOrName));
    return zone && zones.reading.read(String(zone.id));
  },
  create: ({ name, ttl, deleteProtection = false, labels }) =>
    zones.create((project) => {
      // Hetzner goes by the public suffix list. This knows only its most common shape, as in `co.uk`.
      const isSubdomain = name.replace(/\.(ac|co|com|gov|net|org)(\.[a-z]{2})$/, "$2").split(".").length > 2;
      demand(isZoneName(name) && !isSubdomain, "name", "must be a domain in lower case, and not a subdomain");
      checkTtl(ttl);
      if (findZone(project, name)) refuse("uniqueness_error", `zone '${name}' already exists`);
      return { name, labels, ttl, deleteProtection };
    }),
  update: (id, { ttl, deleteProtection, labels }) =>
    zones.update(id, (zone) => {
      checkTtl(ttl);
      Object.assign(zone, { ttl, labels, deleteProtection: deleteProtection ?? zone.deleteProtection });
    }),
  delete: (id) =>
    changeProject((project) => {
      const zone = remove(project.zones, id, "zone");
      project.rrsets = project.rrsets.filter((rrset) => rrset.zone !== zone?.name);
    }),
});

function checkRrset({ zone, name, type, ttl, records, labels }: Rrset): void {
  const relative =
    /^(@|\*|(\*\.)?[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*)$/.test(name) && !`.${name}`.endsWith(`.${zone}`);
  demand(relative, "name", "must be '@', or in lower case and without the zone's name or a dot at its end");
  demand(`${name}.${zone}`.length <= 253, "name", "is too long");
  demand(TYPES.includes(type), "type", `must be one of ${TYPES.join(", ")}`);
  checkTtl(ttl);
  checkLabels(labels);
  const values = records.map(({ value }) => value);
  const most = type === "CNAME" ? 1 : MAX_RECORDS;
  demand(values.length <= most && new Set(values).size === values.length, "records", `at most ${most}, all different`);
  const form = VALUES[type];
  if (form) demand(values.every(form.test), "records", `each value must be ${form.rule}`);
}

/** The id is `NAME/TYPE`, and the zone is in the state. */
function findRrset(project: Project, zone: Props["zone"], id: string): Rrset | undefined {
  const zoneName = findByIdOrName(project.zones, String(zone))?.name;
  return project.rrsets.find((rrset) => rrset.zone === zoneName && `${rrset.name}/${rrset.type}` === id);
}

/** `zone` stays as the user gave it, an id or a name. */
const rrsetView = (rrset: Rrset, zone: Props["zone"]) => ({ ...rrset, ttl: rrset.ttl, zone });

function readRrset(id: string, { zone }: Props) {
  if (!id.includes("/")) throw new Error(`invalid argument 'rrsetID': invalid value '${id}'`);
  const rrset = findRrset(readProject(), zone, id);
  return rrset && { id, outputs: rrsetView(rrset, zone) };
}

const refuseChange = (id: string) => refuse("protected", `RRSet '${id}' is protected against changes`);

export const ZoneRrset = kind({
  inputs: {
    zone: z.string(),
    name: z.string(),
    type: z.string(),
    ttl: z.int32().optional(),
    records: setOf(z.strictObject({ value: z.string(), comment: z.string().optional() })).refine(
      (items) => items.length > 0,
      "must hold at least one record",
    ),
    changeProtection: z.boolean().optional(),
    labels,
  },
  replaces: ["zone", "name", "type"],
  computed: ["changeProtection"],
  autoName: "framework",
  read: readRrset,
  import(id) {
    const [zone, ...rest] = id.split("/");
    if (rest.length !== 2) throw new Error("the id to import must be ZONE/NAME/TYPE");
    return readRrset(rest.join("/"), { zone });
  },
  async create({ changeProtection = false, ...inputs }) {
    const created = await changeProject((project) => {
      const zone = findZone(project, inputs.zone) ?? refuse("not_found", `zone '${inputs.zone}' not found`);
      const rrset = { ...inputs, zone: zone.name, changeProtection };
      const id = `${rrset.name}/${rrset.type}`;
      checkRrset(rrset);
      if (findRrset(project, zone.name, id)) refuse("uniqueness_error", `RRSet '${id}' already exists`);
      const shared = rrset.name === "@" ? [{ type: "NS" }] : [];
      shared.push(...project.rrsets.filter((other) => other.zone === zone.name && other.name === rrset.name));
      const clash = shared.length > 0 && [rrset, ...shared].some(({ type }) => type === "CNAME");
      demand(!clash, "type", "a CNAME cannot share its name with other records");
      project.rrsets.push(rrset);
      return { id, outputs: rrsetView(rrset, inputs.zone) };
    });
    followUp(inputs.name, created);
    return created;
  },
  update: (id, { zone, ttl, records, labels, changeProtection }) =>
    changeProject((project) => {
      const rrset = findRrset(project, zone, id) ?? refuse("not_found", `RRSet '${id}' not found`);
      const stays = changeProtection ?? rrset.changeProtection;
      if (rrset.changeProtection && stays && !equal([ttl, records], [rrset.ttl, rrset.records])) refuseChange(id);
      checkRrset(Object.assign(rrset, { ttl, records, labels, changeProtection: stays }));
      return rrsetView(rrset, zone);
    }),
  delete: (id, { zone }) =>
    changeProject((project) => {
      const rrset = findRrset(project, zone, id);
      if (rrset?.changeProtection) refuseChange(id);
      project.rrsets = project.rrsets.filter((other) => other !== rrset);
    }),
});
