// The reports of sslyze, ssh-audit and trivy.
import { isIPv6 } from "node:net";
import { isPlainObject } from "../../core/values";
import type { RawFinding } from "../model";
import { gap, unreached } from "./findings";

export interface Reading {
  /** What the parser gets, one call each. secureCodeBox's read only one target of a report. */
  parts: { text: string; adjust?(finding: RawFinding): RawFinding }[];
  /** The findings that say what is missing. */
  gaps: RawFinding[];
}

function parseJson<T extends object>(text: string): Partial<T> {
  return (JSON.parse(text.trim() || "{}") as T | null) ?? {};
}

const isReport = (value: unknown): boolean => isPlainObject(value) && Object.keys(value).length > 0;

const nothing = (scanner: string): Reading => ({ parts: [], gaps: [unreached(`${scanner} reported on no target.`)] });

interface SslyzeServer {
  server_location?: { hostname?: string; port?: number };
  connectivity_status?: string;
  scan_result?: Record<string, { error_reason?: string } | null> | null;
}

interface SslyzeReport {
  invalid_server_strings: { server_string: string }[];
  server_scan_results: SslyzeServer[];
}

export function readSslyze(text: string): Reading {
  const report = parseJson<SslyzeReport>(text);
  const { invalid_server_strings: invalid = [], server_scan_results: servers = [] } = report;
  if (invalid.length + servers.length === 0) return nothing("sslyze");
  const connected = servers.filter(({ connectivity_status }) => connectivity_status !== "ERROR");
  const gapsOf = (server: SslyzeServer): RawFinding[] => {
    const location = `${server.server_location?.hostname}:${server.server_location?.port}`;
    if (!connected.includes(server)) return [unreached("sslyze could not connect.", location)];
    const cut = Object.entries(server.scan_result ?? {})
      .filter(
        ([check, result]) => /cipher_suites|certificate/.test(check) && result?.error_reason === "CONNECTIVITY_ISSUE",
      )
      .map(([check]) => check);
    return cut.length > 0 ? [unreached(`sslyze lost its connection during ${cut.join(", ")}.`, location)] : [];
  };
  return {
    parts: connected.map((server) => ({ text: JSON.stringify({ ...report, server_scan_results: [server] }) })),
    gaps: [
      ...invalid.map(({ server_string }) => unreached("sslyze could not resolve this target.", server_string)),
      ...servers.flatMap(gapsOf),
    ],
  };
}

/** secureCodeBox's parser leaves the port out of a finding, and cuts an IPv6 address at its first colon. */
function atTarget(target: string, finding: RawFinding): RawFinding {
  const host = target.slice(0, target.lastIndexOf(":"));
  const attributes = { ...finding.attributes, ssh_target: target };
  if (!isIPv6(host)) return { ...finding, attributes };
  return {
    ...finding,
    location: `ssh://[${host}]`,
    attributes: { ...attributes, hostname: null, ip_addresses: [host] },
  };
}

export function readSshAudit(text: string): Reading {
  const reports = [parseJson<{ target: string }>(text)].flat().filter(isReport);
  if (reports.length === 0) return nothing("ssh-audit");
  const parts = reports.map((report) => ({
    text: JSON.stringify(report),
    adjust: (finding: RawFinding): RawFinding =>
      report.target === undefined ? finding : atTarget(report.target, finding),
  }));
  return { parts, gaps: [] };
}

interface TrivyReport {
  Resources: { Namespace?: string; Kind: string; Name: string; Error?: string }[];
}

/** trivy itself fails for an image or a repository that it cannot fetch, but goes on past such an image in a cluster. */
export function readTrivy(text: string): Reading {
  const report = parseJson<TrivyReport>(text);
  if (!isReport(report)) return nothing("trivy");
  const gaps = (report.Resources ?? []).flatMap(({ Namespace, Kind, Name, Error: error }) =>
    error ? [gap("A resource was not scanned", error, [Namespace, Kind, Name].filter(Boolean).join("/"))] : [],
  );
  return { parts: [{ text }], gaps };
}
