// Ready-made scan types and parsers, at the versions of secureCodeBox 5.8.0.
import { compact } from "../core/values";

export const NODE_IMAGE = "docker.io/library/node:24.16.0-alpine";
export const RESULTS_FOLDER = "/home/securecodebox";
/** The native backend reads this type of result itself. */
export const NMAP_XML = "nmap-xml";

const UPSTREAM = "docker.io/securecodebox";
const VERSION = "5.8.0";
export const WEBHOOK_IMAGE = `${UPSTREAM}/hook-generic-webhook:${VERSION}`;

export const PRESET_NAMES = ["nmap", "nuclei", "sslyze", "ssh-audit", "trivy"] as const;

interface Preset {
  image: string;
  command: string[];
  results: { type: string; location: string };
}

function preset(image: string, type: string, file: string, command: (location: string) => string[]): Preset {
  const location = `${RESULTS_FOLDER}/${file}`;
  return { image, command: command(location), results: { type, location } };
}

const TYPES: Record<(typeof PRESET_NAMES)[number], Preset> = {
  nmap: preset(`${UPSTREAM}/scanner-nmap:7.99-r0`, NMAP_XML, "nmap-results.xml", (file) => ["nmap", "-oX", file]),
  nuclei: preset("docker.io/projectdiscovery/nuclei:v3.11.0", "nuclei-json", "nuclei-results.jsonl", (file) => [
    ...["nuclei", "-jsonl", "-output", file],
  ]),
  sslyze: preset(`${UPSTREAM}/scanner-sslyze:6.3.1`, "sslyze-json", "sslyze-results.json", (file) => [
    ...["sh", "/wrapper.sh", "--json_out", file],
  ]),
  "ssh-audit": preset(`${UPSTREAM}/scanner-ssh-audit:v3.9.0`, "ssh-audit-json", "ssh-audit.json", () => [
    "sh",
    "/wrapper.sh",
  ]),
  trivy: preset("docker.io/aquasec/trivy:0.73.0", "trivy-json", "trivy-results.json", (file) => [
    ...["trivy", "image", "--no-progress", "--format", "json", "--output", file],
  ]),
};

export function typePreset(name: string): Preset | undefined {
  return Object.hasOwn(TYPES, name) ? TYPES[name as keyof typeof TYPES] : undefined;
}

/** The image of the upstream parser for a ready-made type's results. */
export function parserImage(resultType: string): string | undefined {
  const scanner = PRESET_NAMES.find((name) => TYPES[name].results.type === resultType);
  return scanner && `${UPSTREAM}/parser-${scanner}:${VERSION}`;
}

export function withPreset<Type extends { name: string; preset?: string }>(type: Type): Type & Partial<Preset> {
  return { ...typePreset(type.preset ?? type.name), ...compact(type) };
}
