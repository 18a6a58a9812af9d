import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import {
  checkPlatform,
  type PlatformConfig,
  type PlatformSchema,
  platformSchema,
  withLastingBuckets,
} from "./config/schema";
import { refuse } from "./core/errors";
import { owned } from "./core/kubernetes/objects";
import { type Scope, scopeLabels } from "./core/names";
import { oldCliWarning } from "./core/pulumi/cli-version";
import { Component } from "./core/pulumi/component";
import type { HeldObject } from "./core/pulumi/holdings";
import { inventoryOf } from "./core/pulumi/inventory";
import { isMocked } from "./core/pulumi/mocked";
import { Placement } from "./core/pulumi/placement";
import { scopeOf } from "./core/pulumi/scope";
import { compact, mapValues } from "./core/values";
import { Guid } from "./guid/guid";
import { declareKeyring } from "./hosts/keyring";
import type { Server } from "./hosts/shared/server";
import type { S3Bucket } from "./s3/bucket";
import type { S3Connection } from "./s3/connection";
import { declareS3 } from "./s3/declare";
import { declareScans } from "./scans/declare";
import type { Scan } from "./scans/scan";
import { Secrets } from "./secrets/declare";
import type { GeneratedSecret } from "./secrets/generated-secret";
import { useSecretStore } from "./secrets/store-choice";
import { withheldEntries } from "./services/backup/exposure";
import type { Plugin, Registry, Service, ServiceSummary } from "./services/contract";
import { declareDatabaseSecrets, declareExternalDatabases } from "./services/databases/declare";
import type { DatabaseSecret } from "./services/databases/secret";
import { planServices } from "./services/declare";
import { withoutDisabled } from "./services/enabled";
import { registry } from "./services/registry";
import { storesOf } from "./services/schema";

type Config = PlatformConfig & { environment: string };

export type PlatformArgs = z.input<PlatformSchema> & {
  /** Service and provider types of your own. */
  plugins?: readonly Plugin[];
  /** Messages to show as warnings. `loadConfig` lists here the parts of the config that it ignored. */
  warnings?: readonly string[];
  /** Not supported. Use Pulumi's `transforms` option, or use the components directly. */
  transform?: never;
};

/** What a platform has made, fit for stack outputs: it holds no secret. */
export interface PlatformSummary {
  namespace?: string;
  services: Record<string, ServiceSummary>;
  buckets: Record<string, { bucketName: string; url: string }>;
  secrets: Record<string, { keys: readonly string[] }>;
  guids: Record<string, string>;
  scans: string[];
}

/**
 * Declares everything in a config. Its maps hold components by name, or by `<namespace>/<name>` outside the platform's
 * namespace.
 *
 * @example new Platform("acme", loadConfig("cloud.yaml", { environment: pulumi.getStack() }))
 */
export class Platform extends Component {
  readonly servers: Record<string, Server>;
  readonly services: Record<string, Service>;
  readonly connections: Record<string, S3Connection>;
  readonly buckets: Record<string, S3Bucket>;
  readonly secrets: Record<string, GeneratedSecret>;
  readonly databaseSecrets: Record<string, DatabaseSecret>;
  readonly guids: Record<string, Guid>;
  readonly scans: Record<string, Scan>;
  /** By service: the passwords of database users and the keys of buckets. Each is a secret. */
  readonly credentials: Record<string, Record<string, pulumi.Output<string>>>;
  readonly summary: pulumi.Output<PlatformSummary>;
  /** By service: where it is reached. */
  readonly urls: pulumi.Output<Record<string, string>>;
  readonly nodes: { namespace?: k8s.core.v1.Namespace };

  constructor(
    name: string,
    { plugins = [], warnings = [], ...args }: PlatformArgs,
    opts?: pulumi.ComponentResourceOptions,
  ) {
    super("Platform", name, opts, true);
    this.#warn(warnings);
    const types = registry(plugins);
    const { config, scope } = this.#resolve(args, types);
    this.#chooseSecretStore(config, types);

    const namespace = this.#declareNamespace(name, config, scope);
    const place = new Placement(name, scope, config.namespace, config.protect, {
      parent: this,
      dependsOn: namespace ? [namespace] : [],
    });
    const secrets = new Secrets(config.secrets, place);
    const filled = secrets.fill(config);
    this.nodes = { namespace };
    this.secrets = secrets.components;

    // A bucket may be in a service, and a service may link or back up to a bucket.
    const stores = Object.fromEntries(
      storesOf(config, types).map((store) => [store, () => services[store]?.().connection as S3Connection]),
    );
    const { connections, buckets } = declareS3(filled.s3, place, {
      stores,
      unreachable: config.hosts?.renderTo !== undefined,
      withheld: withheldEntries(config),
    });
    const databases = declareExternalDatabases(filled.externalDatabases, place);
    const linkable = { secrets: this.secrets, buckets, databases };
    declareKeyring(`${name}-backup-keys`, this);
    const { servers, services } = planServices(name, filled, { registry: types, parent: this, ...linkable });
    this.servers = mapValues(servers, (declare) => declare());
    this.services = mapValues(services, (declare) => declare());
    this.databaseSecrets = declareDatabaseSecrets(filled.databaseSecrets, place, this.services);
    this.buckets = mapValues(buckets, (declare) => declare());
    this.connections = { ...mapValues(stores, (declare) => declare()), ...connections };
    this.credentials = mapValues(this.services, ({ credentials = {} }) => credentials);

    this.guids = declareGuids(name, filled.guids, place);
    this.scans = declareScans(filled.scans, place, this);
    this.summary = this.#summarize(config.namespace);
    this.urls = pulumi.output(mapValues(this.services, ({ summary }) => summary)).apply(urlsOf);
    this.finish({});
  }

  /**
   * What a program exports. Pulumi prints every output after each `up`, and a secret as one line. So the summary counts as one
   * too, and leaves the URLs in sight.
   */
  get outputs(): Pick<Platform, "urls" | "summary"> & {
    credentials: pulumi.Output<Record<string, Record<string, string>>>;
  } {
    return { credentials: pulumi.secret(this.credentials), summary: pulumi.secret(this.summary), urls: this.urls };
  }

  #warn(warnings: readonly string[]): void {
    for (const warning of warnings) void pulumi.log.warn(warning, this);
    if (!isMocked()) void oldCliWarning().then((warning) => (warning ? pulumi.log.warn(warning, this) : undefined));
  }

  #resolve(args: Omit<PlatformArgs, "plugins" | "warnings">, types: Registry): { config: Config; scope: Scope } {
    const valid = this.validate(platformSchema(types), args);
    const scope = scopeOf({ cloud: valid.name, environment: valid.environment });
    const given = { ...valid, environment: scope.environment };
    refuse(this.subject, checkPlatform(given, types));
    const config = withoutDisabled(given, types);
    return { config: { ...config, s3: withLastingBuckets(config) }, scope };
  }

  #chooseSecretStore(config: Config, types: Registry): void {
    const context = { name: this.componentName, platform: config, bucket: () => undefined };
    for (const entry of config.providers) {
      const type = types.providers.get(entry.type);
      const store = type?.kind === "secret" && type.build(entry, { parent: this }, context).secretStore;
      if (store) useSecretStore(this, store);
    }
  }

  #summarize(namespace: string | undefined): pulumi.Output<PlatformSummary> {
    return pulumi.output({
      namespace,
      services: mapValues(this.services, ({ summary }) => summary),
      buckets: mapValues(this.buckets, ({ bucketName, url }) => ({ bucketName, url })),
      secrets: mapValues(this.secrets, ({ keys }) => ({ keys: [...keys] })),
      guids: mapValues(this.guids, ({ guid }) => guid),
      scans: Object.keys(this.scans),
    });
  }

  #declareNamespace(name: string, config: PlatformConfig, scope: Scope): k8s.core.v1.Namespace | undefined {
    const { namespace, createNamespace, protect, s3 } = config;
    if (namespace === undefined || !(createNamespace ?? !/^(default$|kube-)/.test(namespace))) return undefined;
    // Deleting a namespace deletes what others have put there, and its claims with their buckets.
    const claims = s3.buckets.filter((bucket) => bucket.claim && (bucket.namespace ?? namespace) === namespace);
    const retained = claims.some(({ claim, onDelete }) => claim?.existing !== undefined || onDelete === "retain");
    const guarded = !retained && (protect || claims.some((bucket) => bucket.protect));
    const lifecycle = retained ? { retainOnDelete: true } : guarded ? { protect: true } : {};
    const held = {
      subject: `The namespace "${namespace}", with all that is in it,`,
      protected: guarded,
      identity: namespace,
    };
    inventoryOf(this)?.note("objects", "namespace", held satisfies HeldObject);
    const metadata = { name: namespace, labels: scopeLabels(scope), annotations: owned<string>() };
    return new k8s.core.v1.Namespace(`${name}-namespace`, { metadata }, { parent: this, ...lifecycle });
  }
}

const urlsOf = (services: Record<string, ServiceSummary>): Record<string, string> =>
  compact(mapValues(services, ({ url, urls }) => url ?? urls?.[0])) as Record<string, string>;

function declareGuids(platform: string, entries: PlatformConfig["guids"], place: Placement): Record<string, Guid> {
  const guids = entries.map((entry) => {
    const { name, ...args } = { ...(!place.protect && { protect: false }), ...place.args(entry) };
    return [name, new Guid(`${platform}-${name}`, args, place.opts)] as const;
  });
  return Object.fromEntries(guids);
}
