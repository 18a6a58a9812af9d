import { createHash } from "node:crypto";

/** The platform and environment that resources belong to. Together they start every name outside Kubernetes. */
export interface Scope {
  cloud: string;
  environment: string;
}

/** Any text as a DNS label, for names that users did not choose with that in mind, such as a stack's. */
export function toLabel(text: string): string {
  return text
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, 63)
    .replace(/^-|-$/g, "");
}

/** `<cloud>-<environment>-<parts...>` */
export function scopedName({ cloud, environment }: Scope, ...parts: readonly (string | number)[]): string {
  return [cloud, environment, ...parts].join("-");
}

/** The labels on everything that Croft makes for a scope. */
export function scopeLabels({ cloud, environment }: Scope): Record<string, string> {
  return { "croft/cloud": cloud, "croft/environment": environment };
}

/** The name itself if it fits, or else its start and a digest of the whole, so that long names stay distinct. */
export function shorten(name: string, limit: number): string {
  if (name.length <= limit) return name;
  return `${name.slice(0, limit - 9).replace(/[.-]+$/, "")}-${digest(name).slice(0, 8)}`;
}

/** SHA-256 in hex. Never for a secret: the digest is public, and unsalted. */
export function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}

/** What tells an entry from the others of its kind: its name, after its namespace where that is not the platform's. */
export function entryKey(
  { name, namespace }: { name: string; namespace?: unknown },
  platform: string | undefined,
): string {
  return typeof namespace === "string" && namespace !== platform ? `${namespace}/${name}` : name;
}
