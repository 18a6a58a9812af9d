// The built-in types, and those of plugins.
import type { z } from "zod";
import { CroftError } from "../core/errors";
import type { BuiltInType, Plugin, ProviderType, Registry, ServiceConfig, ServiceType } from "./contract";
import { docker } from "./docker/type";
import { garage } from "./garage/type";
import { postgresql } from "./postgresql/type";
import { backupAwsS3 } from "./providers/backup-aws-s3";
import { backupLocal } from "./providers/backup-local";
import { backupS3 } from "./providers/backup-s3";
import { hcloud } from "./providers/hcloud";
import { pass, pulumiStore } from "./providers/secret-stores";
import { sshKey } from "./providers/ssh-key";
import { valkey } from "./valkey/type";

export const SERVICE_TYPES: readonly BuiltInType[] = [docker, postgresql, garage, valkey];

const BUILT_IN: Plugin = {
  services: SERVICE_TYPES,
  providers: [hcloud, pass, pulumiStore, sshKey, backupLocal, backupS3, backupAwsS3],
};

function byType<T extends ServiceType | ProviderType>(what: string, types: readonly T[]): Map<string, T> {
  const known = new Map<string, T>();
  for (const entry of types) {
    const subject = `The ${what} type "${entry.type}"`;
    if (known.has(entry.type)) throw new CroftError(`${subject} is registered twice. Rename it in the plugin.`);
    const tag = (entry.schema as z.ZodObject | undefined)?.shape?.type as z.ZodLiteral | undefined;
    if (!tag?.values?.has(entry.type) || typeof entry.build !== "function") {
      throw new CroftError(`${subject} needs build(), and an object schema with type: z.literal("${entry.type}").`);
    }
    known.set(entry.type, entry);
  }
  return known;
}

/** The built-in service and provider types, and those of the plugins. */
export function registry(plugins: readonly Plugin[] = []): Registry {
  const all = [BUILT_IN, ...plugins];
  const services = all.flatMap((plugin) => plugin.services ?? []);
  const providers = all.flatMap((plugin) => plugin.providers ?? []);
  return { services: byType("service", services), providers: byType("provider", providers) };
}

/** Undefined where its type does not say. */
export const keepsData = (service: ServiceConfig, types: Registry): boolean | undefined =>
  types.services.get(service.type)?.keepsData?.(service);
