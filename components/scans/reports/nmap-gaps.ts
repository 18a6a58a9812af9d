// What an nmap scan did not see.
import { isIP } from "node:net";
import { asNmapWrites } from "../exposure";
import type { RawFinding } from "../model";
import type { Exposure } from "../schema";
import { gap, unreached } from "./findings";
import { HOST } from "./nmap";
import { addressesOf, attribute, type Element, hostnameOf, type NmapRun, placeOf } from "./nmap-xml";

/** A network, a range of octets, or a list that may hold either. Most of their addresses have no host. */
const RANGE = /^([\w.:-]+\/\d{1,3}|(?=.*[,*-])[\d,*-]+(\.[\d,*-]+){3}|--?i[LR].*)$/;
/** The options whose values can look like an address or a domain. */
const TAKES_VALUE = /^--?(exclude.*|dns-servers|script.*|proxies|data.*|stylesheet|\w+db|[SDbe]|sI|iL|o[NGASX])$/;

const namesRange = (parameters: readonly string[]): boolean => parameters.some((word) => RANGE.test(word));

/** The parameters that are sure to name one host each. */
function namedIn(parameters: readonly string[]): string[] {
  return parameters.flatMap((word, index) => {
    const before = parameters[index - 1] ?? "";
    if (TAKES_VALUE.test(before)) return [];
    if (isIP(word)) return [asNmapWrites(word)];
    const isDomain = /^(\w[\w-]*\.)+[a-z][\w-]*\.?$/i.test(word);
    return isDomain || (/^[a-z][\w-]*$/i.test(word) && !before.startsWith("-")) ? [word] : [];
  });
}

/** The state and reason of each port, or of each group of ports that nmap sums up. */
function outcomesOf({ ports: [ports] = [] }: Element): { state?: string; reasons: (string | undefined)[] }[] {
  const outcome = (element: Element, reasons: readonly Element[] = [element]) => ({
    state: attribute(element, "state"),
    reasons: reasons.map((reason) => attribute(reason, "reason")),
  });
  return [
    ...(ports?.port ?? []).flatMap(({ state = [] }) => state.map((element) => outcome(element))),
    ...(ports?.extraports ?? []).map((element) => outcome(element, element.extrareasons)),
  ];
}

/** With `-Pn`, nmap calls a host up even if nothing came back from it. */
function isSilent(host: Element): boolean {
  const outcomes = outcomesOf(host);
  const answers = outcomes.some(({ state }) => ["open", "closed", "unfiltered"].includes(state ?? ""));
  return attribute(host.status?.[0], "reason") === "user-set" && outcomes.length > 0 && !answers;
}

function wasScanned({ scans }: NmapRun, port: number): boolean {
  return scans
    .filter((scan) => attribute(scan, "protocol") === "tcp")
    .flatMap((scan) => attribute(scan, "services")?.split(",") ?? [])
    .map((range) => range.split("-").map(Number))
    .some(([first = 0, last = first]) => first <= port && port <= last);
}

/** A service's firewall is meant to drop all but the ports that are open to anyone. */
function isMeantToBeSilent(host: Element, run: NmapRun, exposure: readonly Exposure[]): boolean {
  const holders = exposure.filter(({ addresses }) => addressesOf(host).some((address) => addresses.includes(address)));
  const noRoute = outcomesOf(host).some(({ reasons }) =>
    reasons.some((it) => /(net|host)-unreach|no-route/.test(it ?? "")),
  );
  const due = holders.flatMap(({ ports, openPorts = ports }) => openPorts).some((port) => wasScanned(run, port));
  return holders.length > 0 && !noRoute && !due;
}

function unreachedHosts(run: NmapRun, parameters: readonly string[], exposure: readonly Exposure[]): RawFinding[] {
  const count = (state: string, otherwise: number): number => Number(attribute(run.counts, state) ?? otherwise);
  const [up, down, named] = [count("up", run.hosts.length), count("down", 0), namedIn(parameters)];
  const hasRange = namesRange(parameters);
  const silent = run.hosts.filter((host) => isSilent(host) && !isMeantToBeSilent(host, run, exposure));
  const namesOf = (host: Element): unknown[] => [hostnameOf(host), ...addressesOf(host)];
  const listed = new Set(run.hosts.flatMap(namesOf));
  // The XML has no word of a name that did not resolve. `--open` also leaves out hosts that have no open port.
  const missing = count("up", NaN) === run.hosts.length ? named.filter((target) => !listed.has(target)) : [];
  const gaps = [
    ...run.skipped.map((target) => unreached("nmap could not read this target.", attribute(target, "specification"))),
    ...missing.map((target) => unreached("nmap could not resolve this host, or found it down.", target)),
    ...silent
      .filter((host) => !hasRange || named.some((target) => namesOf(host).includes(target)))
      .map((host) => unreached("No port that nmap scanned gave any answer.", placeOf(host))),
  ];
  if (gaps.length > 0) return gaps;
  if (up === silent.length) return [unreached("nmap found no host up.")];
  const total = Math.max(up + down, named.length);
  return !hasRange && up < total ? [unreached(`nmap found only ${up} of its ${total} hosts up.`)] : [];
}

export function nmapGaps(
  run: NmapRun,
  parameters: readonly string[],
  exposure: readonly Exposure[] = [],
): RawFinding[] {
  if (!run.finished || run.hosts.some((host) => attribute(host, "timedout") === "true"))
    return [gap("The scan is incomplete", "nmap did not finish every host, so open ports may be missing.")];
  // `-sL` only lists its targets.
  return parameters.includes("-sL") ? [] : unreachedHosts(run, parameters, exposure);
}

/** Marks the `Host` finding of each silent address in a range. That is no gap, but it shows nothing to be fixed either. */
export function markSilent(run: NmapRun, parameters: readonly string[]): (finding: RawFinding) => RawFinding {
  const hosts = namesRange(parameters) ? run.hosts : [];
  const silent = new Set(hosts.filter(isSilent).map(placeOf));
  return (finding) =>
    finding.category === HOST && silent.has(finding.location ?? "")
      ? { ...finding, attributes: { ...finding.attributes, answered: false } }
      : finding;
}
