// Ready-made scan types and parsers, with the tags and commands of secureCodeBox 5.8.0's charts.
import { canonicalJson, compact } from "../core/values";

export const NODE_IMAGE = "docker.io/library/node:24.16.0-alpine";
export const RESULTS_FOLDER = "/home/securecodebox";

/** The native backend reads this type of result itself. */
export const NMAP_XML = "nmap-xml";
export const NUCLEI_JSON = "nuclei-json";
export const SSLYZE_JSON = "sslyze-json";
export const SSH_AUDIT_JSON = "ssh-audit-json";
export const TRIVY_JSON = "trivy-json";

const UPSTREAM = "docker.io/securecodebox";
const VERSION = "5.8.0";
export const WEBHOOK_IMAGE = `${UPSTREAM}/hook-generic-webhook:${VERSION}`;

export const PRESET_NAMES = [
  ...["nmap", "nuclei", "sslyze", "ssh-audit"],
  ...["trivy", "trivy-image", "trivy-filesystem", "trivy-repo", "trivy-k8s"],
] as const;

interface Preset {
  image: string;
  command: string[];
  results: { type: string; location: string };
  serviceAccountName?: string;
}

function preset(image: string, type: string, file: string, command: (location: string) => string[]): Preset {
  const location = `${RESULTS_FOLDER}/${file}`;
  return { image, command: command(location), results: { type, location } };
}

const trivy = (target: string, ...options: readonly string[]): Preset =>
  preset("docker.io/aquasec/trivy:0.72.0", TRIVY_JSON, "trivy-results.json", (file) => [
    ...["trivy", target, "--no-progress", "--format", "json", ...options, "--output", file],
  ]);

const TYPES: Record<(typeof PRESET_NAMES)[number], Preset> = {
  nmap: preset(`${UPSTREAM}/scanner-nmap:7.99-r0`, NMAP_XML, "nmap-results.xml", (file) => ["nmap", "-oX", file]),
  nuclei: preset("docker.io/projectdiscovery/nuclei:v3.11.0", NUCLEI_JSON, "nuclei-results.jsonl", (file) => [
    ...["nuclei", "-jsonl", "-output", file],
  ]),
  sslyze: preset(`${UPSTREAM}/scanner-sslyze:6.3.1`, SSLYZE_JSON, "sslyze-results.json", (file) => [
    ...["sh", "/wrapper.sh", "--json_out", file],
  ]),
  "ssh-audit": preset(`${UPSTREAM}/scanner-ssh-audit:v3.3.0`, SSH_AUDIT_JSON, "ssh-audit.json", () => [
    "sh",
    "/wrapper.sh",
  ]),
  trivy: trivy("image"),
  "trivy-image": trivy("image"),
  "trivy-filesystem": trivy("filesystem"),
  "trivy-repo": trivy("repo"),
  "trivy-k8s": { ...trivy("k8s", "--report", "all"), serviceAccountName: "trivy-k8s" },
};

export function typePreset(name: string): Preset | undefined {
  return Object.hasOwn(TYPES, name) ? TYPES[name as keyof typeof TYPES] : undefined;
}

/** The image of the upstream parser for a ready-made type's results. */
export function parserImage(resultType: string): string | undefined {
  const scanner = PRESET_NAMES.find((name) => TYPES[name].results.type === resultType);
  return scanner && `${UPSTREAM}/parser-${scanner}:${VERSION}`;
}

/** What of a scan the user has put in the place of the ready-made. */
export interface Own {
  /** The scanner's command, which decides the format of the result. */
  command: boolean;
  parser: boolean;
}

/** Another version of secureCodeBox's parser, or a mirror of it, is not the user's own. */
export function ownParts(type?: { command?: readonly string[] }, parser?: { image?: string }): Own {
  return {
    command: !Object.values(TYPES).some(({ command }) => canonicalJson(command) === canonicalJson(type?.command)),
    parser: parser?.image !== undefined && !/(^|\/)securecodebox\/parser-[^/]+$/.test(parser.image),
  };
}

export function withPreset<Type extends { name: string; preset?: string }>(type: Type): Type & Partial<Preset> {
  return { ...typePreset(type.preset ?? type.name), ...compact(type) };
}
