// What a service type, a provider type and a plugin give Croft, and what they get from it.
import type { ComponentResource, ComponentResourceOptions, dynamic, Input, Output, Resource } from "@pulumi/pulumi";
import type { z } from "zod";
import type { Problem } from "../core/errors";
import type { HostGroup } from "../hosts/group";
import type { Site } from "../hosts/placement-rules";
import type { HostsConfig } from "../hosts/settings-schema";
import type { ServerEntry } from "../hosts/shared/schema";
import type { Logins, StepProps } from "../hosts/ssh/step-provider";
import type { S3Bucket } from "../s3/bucket";
import type { S3Connection } from "../s3/connection";
import type { S3Section } from "../s3/schema";
import type { SecretEntry } from "../secrets/schema";
import type { StoreSettings } from "../secrets/store";
import type { DatabaseSecretEntry, ExternalDatabaseEntry } from "./databases/schema";
import type { Link, LinkTarget } from "./links/link";
import type { Offer } from "./links/lookup";

/** An entry of `providers`. Its other keys are those of its type. */
export type ProviderConfig = {
  /** The name of a built-in type, or of a plugin's. */
  type: string;
  [key: string]: unknown;
};
/** An entry of `services`. Its other keys are those of its type. */
export type ServiceConfig = ProviderConfig & {
  /** The service's name, which links refer to. */
  name: string;
};

/** The part of a validated config that services are made from. */
export interface ServicesConfig {
  /** The platform's name. */
  name: string;
  environment: string;
  protect?: boolean;
  rootDomain?: string;
  dnsZone?: string;
  hosts?: HostsConfig;
  environmentVars?: Record<string, Input<string>>;
  providers?: readonly ProviderConfig[];
  servers?: readonly ServerEntry[];
  services?: readonly ServiceConfig[];
  /** With `s3` and `secrets`, what links can name. */
  namespace?: string;
  s3?: S3Section;
  secrets?: readonly SecretEntry[];
  externalDatabases?: readonly ExternalDatabaseEntry[];
  databaseSecrets?: readonly DatabaseSecretEntry[];
}

/** What every service tells of itself, for stack outputs. Lists have one entry for each instance. */
export interface ServiceSummary {
  type: string;
  servers: string[];
  /** The public IPv4 addresses. */
  addresses: string[];
  /** The public IPv6 addresses. */
  ipv6Addresses?: string[];
  privateAddresses: string[];
  urls: string[];
  /** The TCP ports that are declared open at the public addresses. */
  ports?: number[];
  /** Those of them that are open to anyone. */
  openPorts?: number[];
  /** The UDP ports that are declared open, if any. */
  udpPorts?: number[];
  /** The URL that all instances share. */
  url?: string;
  /** The records to make at a DNS provider other than Hetzner. */
  dnsRecords?: { name: string; type: string; values: string[] }[];
}

/** The component behind an entry of `services`. */
export interface Service extends ComponentResource {
  readonly summary: Output<ServiceSummary>;
  /** The passwords and keys of its users, by a path such as `<user>/password`. Each is a secret. */
  readonly credentials?: Record<string, Output<string>>;
  /** Where its type has `isStore`. */
  readonly connection?: S3Connection;
  /** A step, such as a migration, that other containers wait for before they switch. */
  readonly releaseCommand?: Resource;
  /** One for each of its type's `offers`. */
  linkTargets?(): LinkTarget[];
}

export interface ServiceContext {
  /** The platform's network, SSH key and host settings. They are declared on first use. */
  group(): HostGroup;
  /** What the names in the entry's `links` stand for. */
  links(): Link[];
  /** Another entry of `services`, which is declared now if it has not been. */
  service(name: string): Service | undefined;
  /** Those that this service must wait for, once all services are declared. */
  releaseCommands: Promise<Resource[]>;
}

/** A kind of entry in `services`. */
export interface ServiceType<Schema extends z.ZodObject = z.ZodObject> {
  /** What an entry gives as its `type`. No other service type may have it. */
  type: string;
  /** Has a literal `type` and a `name`. A service that runs on hosts spreads `hostShape` into it. */
  schema: Schema;
  /** Whether an entry of `s3.buckets` can name the service as its connection. */
  isStore?: boolean;
  /** Whether it has data on a volume, which is backed up. Without it, only a preview knows. */
  keepsData?(config: z.output<Schema>): boolean;
  /** What other services can link to. */
  offers?(config: z.output<Schema>): Offer[];
  /** The service whose links this one has too. */
  shares?(config: z.output<Schema>): string | undefined;
  /** The name in each certificate that its hosts order, once for each host that does. Without it, only a preview counts them. */
  certificates?(config: z.output<Schema>, site: Site): string[];
  /** The rules that involve the platform's settings. */
  check?(config: z.output<Schema>, platform: Pick<ServicesConfig, "rootDomain" | "servers" | "services">): Problem[];
  /** Declares the service. Load the Pulumi SDK in here, so that validating a config does not. */
  build(name: string, config: z.output<Schema>, context: ServiceContext, opts: ComponentResourceOptions): Service;
}

/** One of Croft's own, which can also have dynamic resources. Their process loads no plugin. */
export interface BuiltInType<Schema extends z.ZodObject = z.ZodObject> extends ServiceType<Schema> {
  /** A type that users may look for, and are sent here from. */
  takesPlaceOf?: string;
  /** Loads the provider of each of its `HostStep`s. State refers to them by these names, so a name is never changed. */
  steps?: Record<string, () => dynamic.ResourceProvider>;
  /** Where its passwords or keys are part of its data, and so go back with a restore. */
  logins?(): Logins<StepProps>;
}

export type ProviderKind = "cloud" | "sshKey" | "secret" | "backup";

/** What a provider contributes to the platform's hosts. */
export interface ProviderSettings {
  secretStore?: StoreSettings;
  defaultLocation?: HostGroup["defaultLocation"];
  defaultInstanceType?: string;
  authorizedKeys?: Input<string>[];
  backupVolume?: boolean;
  backupBucket?: (service: string) => S3Bucket | undefined;
}

export interface ProviderContext {
  /** The start of the names of the platform's components. */
  name: string;
  platform: ServicesConfig;
  /** An entry of `s3.buckets`. It is declared on first use, which must come after `build` has returned. */
  bucket(name: string): S3Bucket | undefined;
}

/** What a service's type says of it under `keepsData`, if anything. */
export type HasData = (service: ServiceConfig) => boolean | undefined;

/** A kind of entry in `providers`. */
export interface ProviderType<Schema extends z.ZodObject = z.ZodObject> {
  /** What an entry gives as its `type`. No other provider type may have it. */
  type: string;
  /** A config may list several backup providers, and one of each other kind. */
  kind: ProviderKind;
  /** Whether it gives a `backupBucket`. Only one in a config may. */
  hasBucket?: boolean;
  /** Has a literal `type`. */
  schema: Schema;
  /** The rules that involve the rest of the config. */
  check?(config: z.output<Schema>, platform: ServicesConfig, hasData: HasData): Problem[];
  /** But for a secret store, it runs only when there are services. Load the Pulumi SDK in here, so that validating a config does not. */
  build(config: z.output<Schema>, opts: ComponentResourceOptions, context: ProviderContext): ProviderSettings;
}

/** What a module named under `plugins` exports. */
export interface Plugin {
  /** Its kinds of entry in `services`. */
  services?: readonly ServiceType[];
  /** Its kinds of entry in `providers`. */
  providers?: readonly ProviderType[];
}

export interface Registry {
  services: ReadonlyMap<string, ServiceType>;
  providers: ReadonlyMap<string, ProviderType>;
}
