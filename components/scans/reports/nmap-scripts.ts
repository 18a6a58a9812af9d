// Findings from the output of nmap's scripts. Rules match on names, categories and severities, so those are secureCodeBox's.
import type { RawFinding } from "../model";
import { attribute, type Element } from "./nmap-xml";

/** A host or a port, and the scripts that ran on it. */
interface Subject {
  finding: RawFinding;
  scripts: readonly Element[];
}

const FTP_PORT = 21;
/** In the order in which nmap's SMB scripts try them. */
const SMB_PORTS = [445, 139];

function ofPort({ location, attributes = {} }: RawFinding, script: Element): RawFinding[] {
  const id = attribute(script, "id");
  const { port, service, hostname, ip_addresses } = attributes;
  const at = (scheme: string, more: object = {}) => ({
    category: scheme.toUpperCase(),
    location: location?.replace(/^\w+/, scheme),
    osi_layer: "NETWORK",
    attributes: { script: id, port, hostname, ip_addresses, ...more },
  });
  if (id === "ftp-anon") {
    // The script also tells why it could not log in.
    if (/^\s*(got code|ERROR)/.test(attribute(script, "output") ?? "")) return [];
    const description = `Anyone can log in to the FTP server on port ${String(port)}.`;
    return [{ name: "Anonymous FTP Login possible", description, severity: "MEDIUM", ...at("ftp") }];
  }
  if (id !== "banner") return [];
  const description = `The server on port ${String(port)} greets with a banner.`;
  const where = at(port === FTP_PORT || service === "ftp" ? "ftp" : "tcp", { banner: attribute(script, "output") });
  return [{ name: "Server banner found", description, severity: "INFORMATIONAL", ...where }];
}

/** nmap has written one dialect as 2.02, 202, 2:0:2 and 2.0.2. */
function versionOf(dialect: string): number | undefined {
  if (dialect.includes("SMBv1")) return 1;
  const [, major, minor, patch] = /^(\d)[.:]?(\d)[.:]?(\d)?$/.exec(dialect.trim()) ?? [];
  return major === undefined ? undefined : Number(`${major}.${minor}${patch ?? ""}`);
}

function ofDialects({ location, attributes }: RawFinding, script: Element): RawFinding[] {
  return (script.table?.[0]?.elem ?? []).flatMap(({ "#text": dialect = "" }): RawFinding[] => {
    const version = versionOf(dialect);
    if (version === undefined) return [];
    return [
      {
        name: version < 2 ? "SMB Dangerous Protocol Version Finding SMBv1" : `SMB Protocol Version Finding v${version}`,
        description: `The server accepts version ${version} of SMB.`,
        category: "SMB",
        severity: version < 2 ? "HIGH" : version < 3 ? "LOW" : "INFORMATIONAL",
        location,
        osi_layer: "NETWORK",
        attributes: { ...attributes, scripts: dialect, smb_protocol_version: version },
      },
    ];
  });
}

export function scriptFindings(host: Subject, ports: readonly Subject[]): RawFinding[] {
  const open = ports.filter(({ finding }) => finding.attributes?.state === "open");
  const [smb = open[0] ?? host] = SMB_PORTS.flatMap((port) =>
    open.filter(({ finding }) => finding.attributes?.port === port),
  );
  const dialects = host.scripts.filter((script) => attribute(script, "id") === "smb-protocols");
  return [
    ...ports.flatMap(({ finding, scripts }) => scripts.flatMap((script) => ofPort(finding, script))),
    ...dialects.flatMap((script) => ofDialects(smb.finding, script)),
  ];
}
