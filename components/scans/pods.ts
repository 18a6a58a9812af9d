// What the pods of both backends share.
import { shorten } from "../core/names";
import type { Env, TypeModel } from "./model";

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

/** A scan's or a rule's name as the value of a label, which is shorter than a name may be. */
export const asLabel = (name: string): string => shorten(name, 63);

/**
 * A scanner's home and security context. A volume at /root, such as nuclei's templates in its chart, is meant to be found in
 * the home of the image's user. The scanner runs as root only if its type allows that too.
 */
export function scannerUser(
  { securityContext = {}, podSecurityContext = {} }: TypeModel,
  mounts: readonly Record<string, unknown>[] = [],
): { env: Env; securityContext: object } {
  const atRoot = mounts.some(({ mountPath }) => /^\/root(\/|$)/.test(String(mountPath)));
  const asRoot = atRoot && securityContext.runAsNonRoot === false && podSecurityContext.runAsUser === undefined;
  const { drop, ...others } = (securityContext.capabilities ?? {}) as { drop?: unknown };
  // The charts write "all", and Pod Security accepts only "ALL".
  const dropsAll = Array.isArray(drop) && drop.includes("all") && { capabilities: { ...others, drop: ["ALL"] } };
  return {
    env: atRoot ? { HOME: "/root" } : SCRATCH.env,
    securityContext: { ...RESTRICTED, ...(asRoot && { runAsUser: 0 }), ...securityContext, ...dropsAll },
  };
}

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
export function nonEmpty<T extends object>(fields: T): Partial<T> {
  const has = (value: unknown): boolean =>
    value !== undefined && (typeof value !== "object" || Object.keys(value ?? {}).length > 0);
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => has(value))) as Partial<T>;
}
