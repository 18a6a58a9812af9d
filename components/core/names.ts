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
