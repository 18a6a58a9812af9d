import { z } from "zod";
import type { Problem } from "../core/errors";
import { entryKey } from "../core/names";
import { filePath, name, object } from "../core/schema/parts";
import { checkGuids, guidEntry } from "../guid/schema";
import { checkS3 } from "../s3/check";
import { bucketsOf, retaining } from "../s3/references";
import { s3Section } from "../s3/schema";
import { bucketKeyOf, checkScans } from "../scans/check";
import { scansSection } from "../scans/schema";
import { checkSecrets } from "../secrets/check";
import { secretEntry } from "../secrets/schema";
import { backupBucketOf } from "../services/backup/bucket";
import type { Registry } from "../services/contract";
import { checkEnabled } from "../services/enabled";
import { checkServices, servicesShape, storesOf } from "../services/schema";

/** The schema of `Platform`'s arguments. It depends on which service and provider types are registered. */
export function platformSchema(registry: Registry) {
  return object({
    /** The platform's name. The names of servers, volumes and buckets start with it. */
    name,
    /**
     * The environment's name. It follows the platform's name in the names of servers, volumes and buckets.
     * @default the Pulumi stack's name
     */
    environment: name.optional(),
    /**
     * Whether Pulumi refuses to delete resources that hold data. An entry's own `protect` overrides this.
     * @default true
     */
    protect: z.boolean().default(true),
    ...servicesShape(registry),
    /** The default Kubernetes namespace. Without a namespace, Croft creates nothing in a cluster. */
    namespace: name.optional(),
    /**
     * Whether the stack creates `namespace`. If it does and `protect` is false, `pulumi destroy` deletes the namespace
     * and everything in it.
     * @default true, but false for `default` and `kube-*`
     */
    createNamespace: z.boolean().optional(),
    /** S3 connections and buckets. */
    s3: s3Section.prefault({}),
    /** Generated secrets. */
    secrets: z.array(secretEntry).default([]),
    /** Kubernetes resources that are named by a GUID. */
    guids: z.array(guidEntry).default([]),
    /** Security scans. */
    scans: scansSection.prefault({}),
  });
}

export type PlatformSchema = ReturnType<typeof platformSchema>;
export type PlatformConfig = z.output<PlatformSchema>;

/** The keys of a config file that say what else to read. */
export const sourcesShape = {
  /**
   * YAML or JSON files of Kubernetes manifests. Croft reads the kinds that it supports as if they were entries of this
   * config.
   */
  manifests: z.array(filePath).default([]),
  /** Modules that register service and provider types: packages, or paths that start with a dot. */
  plugins: z.array(z.string().min(1)).default([]),
};

/** The schema of one layer of a config file: its base, or an environment. */
export function layerSchema(registry: Registry): z.ZodObject {
  const { environment, ...shape } = platformSchema(registry).shape;
  return object({
    ...shape,
    ...sourcesShape,
    /** Overrides for each environment, by Pulumi stack name. An override can set any other top-level key. */
    environments: z.unknown(),
  });
}

/** No other Secret may take the name of one that describes a bucket or connection. */
function checkSecretNames(config: PlatformConfig): Problem[] {
  const { s3, namespace } = config;
  const published = (
    kind: string,
    entries: readonly { name: string; namespace?: unknown; publish?: boolean }[],
  ): string[] =>
    entries.flatMap((entry) =>
      (entry.namespace ?? namespace) && entry.publish !== false ? [`${entryKey(entry, namespace)}-${kind}`] : [],
    );
  const taken = new Set([...published("connection", s3.connections), ...published("bucket", bucketsOf(s3))]);
  const message = "is the name of the Secret that describes a bucket or connection";
  return (["secrets", "databaseSecrets"] as const).flatMap((section) =>
    config[section].flatMap((entry, index) =>
      taken.has(entryKey(entry, namespace)) ? [{ path: [section, index, "name"], message, fix: "rename it" }] : [],
    ),
  );
}

/** The `s3` section, with the buckets of backups and of scan results set to outlive the stack. */
export function withLastingBuckets(config: PlatformConfig & { environment: string }): PlatformConfig["s3"] {
  const backups = backupBucketOf(config);
  const results = config.scans.runs.map((run) => bucketKeyOf(config, run));
  return retaining(config.s3, [backups && entryKey(backups, config.namespace), ...results], config.namespace);
}

/** The rules that span entries. */
export function checkPlatform(whole: PlatformConfig & { environment: string }, registry: Registry): Problem[] {
  return checkEnabled(whole, registry, (config) => [
    ...checkServices(config, registry),
    ...checkS3(config, storesOf(config, registry)),
    ...checkSecrets(config),
    ...checkGuids(config),
    ...checkScans(config),
    ...checkSecretNames(config),
  ]);
}
