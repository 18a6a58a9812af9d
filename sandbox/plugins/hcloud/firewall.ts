import { z } from "zod";
import { parseRange, startOf } from "../../../components/core/ranges";
import { asSet, kind, setOf } from "../kind";
import { demand, fieldsOf, get, labels, records, refuse, remove, selector } from "./api";
import { formatCidr } from "./cidr";
import { changeProject } from "./project";
import type { Firewall as FirewallRecord, FirewallRule, Project, Server } from "./project";

const LIMITS = { name: 128, description: 255, rules: 50, effectiveRules: 500, ranges: 100, perServer: 5, total: 50 };

const range = z.string().transform((text, context) => {
  const parsed = text.includes("%") ? undefined : parseRange(text);
  if (parsed && parsed.address.toString() === startOf(parsed)) return formatCidr(parsed);
  context.addIssue(
    parsed ? `${text} is not the start of the cidr block ${formatCidr(parsed)}` : "invalid CIDR address",
  );
  return z.NEVER;
});

const rule = z.strictObject({
  direction: z.enum(["in", "out"]),
  protocol: z.enum(["tcp", "udp", "icmp", "esp", "gre"]),
  port: z.string().default(""),
  sourceIps: setOf(range).default([]),
  destinationIps: setOf(range).default([]),
  description: z.string().default(""),
});

const target = z.strictObject({ server: z.int().default(0), labelSelector: z.string().default("") });

function isPort(port: string): boolean {
  const [, low, high = low] = /^(\d+)(?:-(\d+))?$/.exec(port) ?? [];
  return port === "any" || (Number(low) >= 1 && Number(low) <= Number(high) && Number(high) <= 65535);
}

function checkRule({ direction, protocol, port, sourceIps, destinationIps, description }: FirewallRule): void {
  if (protocol === "tcp" || protocol === "udp") demand(isPort(port), "port", `${protocol} needs a port or a range`);
  else demand(port === "", "port", `${protocol} has no ports`);
  const [far, near] = direction === "in" ? [sourceIps, destinationIps] : [destinationIps, sourceIps];
  const field = direction === "in" ? "source_ips" : "destination_ips";
  demand(far.length > 0 && near.length === 0, field, `an '${direction}' rule needs these, and no other addresses`);
  demand(far.length <= LIMITS.ranges, field, `at most ${LIMITS.ranges} ranges`);
  demand(description.length <= LIMITS.description, "description", `at most ${LIMITS.description} characters`);
}

const selects = (firewall: FirewallRecord, server: Server) =>
  firewall.applyTos.some(({ labelSelector }) => labelSelector !== "" && selector(labelSelector)(server.labels));

/** The firewalls that guard a server, whether they name it or select it by label. */
export const firewallsOf = (project: Project, server: Server): FirewallRecord[] =>
  project.firewalls.filter(
    (firewall) => firewall.applyTos.some((to) => to.server === server.id) || selects(firewall, server),
  );

function checkCount(project: Project, server: Server): void {
  if (firewallsOf(project, server).length <= LIMITS.perServer) return;
  refuse("resource_limit_exceeded", `a server can have ${LIMITS.perServer} firewalls`);
}

export function dropFirewalls(project: Project, serverId: number): void {
  for (const firewall of project.firewalls)
    firewall.applyTos = firewall.applyTos.filter((to) => to.server !== serverId);
}

export function setFirewalls(project: Project, server: Server, ids: number[]): void {
  dropFirewalls(project, server.id);
  for (const id of ids) {
    const firewall = get(project.firewalls, id, "firewall");
    firewall.applyTos = asSet([...firewall.applyTos, { server: server.id, labelSelector: "" }]);
  }
  checkCount(project, server);
}

function check(firewall: FirewallRecord, project: Project): void {
  const { name, rules, applyTos } = firewall;
  demand(name.length <= LIMITS.name, "name", `at most ${LIMITS.name} characters`);
  demand(rules.length <= LIMITS.rules, "rules", `at most ${LIMITS.rules} rules`);
  rules.forEach(checkRule);
  const effective = rules.flatMap((item) => [...item.sourceIps, ...item.destinationIps]).length;
  demand(effective <= LIMITS.effectiveRules, "rules", `at most ${LIMITS.effectiveRules} ranges in all`);
  for (const { server, labelSelector } of applyTos) {
    if (labelSelector) selector(labelSelector);
    else get(project.servers, server, "server");
  }
  for (const server of project.servers) checkCount(project, server);
  if (project.firewalls.length > LIMITS.total) refuse("resource_limit_exceeded", "the project has too many firewalls");
}

export const firewalls = records("firewalls", "firewall", fieldsOf);

export const Firewall = kind({
  inputs: { name: z.string(), labels, rules: setOf(rule).default([]), applyTos: setOf(target).optional() },
  replaces: [],
  computed: ["applyTos"],
  autoName: "sdk",
  ...firewalls.reading,
  create: ({ applyTos = [], ...inputs }) => firewalls.create(() => ({ ...inputs, applyTos }), check),
  update: (id, { name, labels, rules, applyTos }) =>
    firewalls.update(id, (firewall, project) => {
      Object.assign(firewall, { name, labels, applyTos: applyTos ?? firewall.applyTos });
      // The provider skips the call when no rule is left, so the old ones stay in force.
      if (rules.length > 0) firewall.rules = rules;
      check(firewall, project);
    }),
  // The provider takes a firewall off its servers first, and crashes on one that is already gone.
  delete: (id) =>
    changeProject((project) => void remove(project.firewalls, get(project.firewalls, id, "firewall").id, "firewall")),
});
