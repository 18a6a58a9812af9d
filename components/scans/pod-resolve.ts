// What the pods of both backends share.
import type { Env } from "./model";

export const RESTRICTED = {
  runAsNonRoot: true,
  allowPrivilegeEscalation: false,
  readOnlyRootFilesystem: true,
  capabilities: { drop: ["ALL"] },
  seccompProfile: { type: "RuntimeDefault" },
};

/** The user of secureCodeBox's images. Most others name theirs in words, which `runAsNonRoot` cannot check. */
export const POD_USER = { runAsUser: 1001, runAsGroup: 1001, fsGroup: 1001 };

/** A folder that a scanner can write to, and that is its home. */
export const SCRATCH = {
  volume: { name: "croft-tmp", emptyDir: {} },
  mount: { name: "croft-tmp", mountPath: "/tmp" },
  env: { HOME: "/tmp" },
};

/** Keeps Kubernetes from reading `$(NAME)` or `$$` in a command or a variable, but for references to `env`. */
export function literal(text: string, env: object = {}): string {
  return text.replace(/\$(?=\$|\((?:([\w.-]+)\))?)/g, (dollar, name?: string) =>
    name && Object.hasOwn(env, name) ? dollar : "$$",
  );
}

export function envList(env: Env = {}): object[] {
  return Object.entries(env).map(([name, value]) =>
    typeof value === "string" ? { name, value: literal(value) } : { name, ...value },
  );
}

/** Drops lists and maps that are empty. */
export function filled<T extends object>(fields: T): Partial<T> {
  const has = (value: unknown): boolean =>
    value !== undefined && (typeof value !== "object" || Object.keys(value ?? {}).length > 0);
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => has(value))) as Partial<T>;
}
