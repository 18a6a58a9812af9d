export { CroftError, ValidationError, type Location, type Problem } from "./core/errors";
export type { Transform } from "./core/pulumi/transform";
export { DockerService, type DockerServiceArgs } from "./services/docker/service";
export { GarageService, type GarageServiceArgs } from "./services/garage/service";
export { PostgresqlService, type PostgresqlServiceArgs } from "./services/postgresql/service";
export { ValkeyService, type ValkeyServiceArgs } from "./services/valkey/service";
export { ExternalDatabase, type ExternalDatabaseArgs } from "./services/databases/external";
export { DatabaseSecret, type DatabaseSecretArgs, type DatabaseWorkload } from "./services/databases/secret";
export { HostGroup, type HostGroupArgs } from "./hosts/group";
export { hostShape } from "./hosts/schema";
export { Server, type ServerArgs } from "./hosts/shared/server";
export { type Slot, slotFor } from "./hosts/slot";
export { declareFleet, type Fleet, summarize } from "./services/fleet";
export type { ServiceData } from "./services/backup/engine";
export { template, type Workload } from "./hosts/workload";
export type { Link, Linkable, LinkTarget } from "./services/links/link";
export type { Plugin, ProviderType, Service, ServiceSummary, ServiceType } from "./services/contract";
export { loadConfig, type LoadedConfig, type LoadOptions } from "./config/load";
export { Guid, type GuidArgs } from "./guid/guid";
export { type ApiAnswer, type Caller, type CallerOptions, kubeCaller } from "./guid/caller";
export {
  DuplicateGuidError,
  GuidLocator,
  type GuidLocatorOptions,
  type KubernetesObject,
  type ResourceType,
} from "./guid/locator";
export { deriveGuid, isGuid } from "./guid/derive";
export { Platform, type PlatformArgs, type PlatformSummary } from "./platform";
export type { S3Access, S3Keys } from "./s3/access";
export { S3Bucket, type S3BucketArgs } from "./s3/bucket";
export { S3Connection, type S3ConnectionArgs } from "./s3/connection";
export type { S3Workload } from "./s3/kubernetes/publish";
export { type Endpoint, expandTemplate, type InlinedBucket, resolveBucket, resolveEndpoint } from "./s3/references";
export { resolveScheduling, type Scheduling } from "./scans/scheduling";
export { Scan, type ScanArgs } from "./scans/scan";
export { CascadingRule, type CascadingRuleArgs, ParseDefinition, type ParseDefinitionArgs } from "./scans/definitions";
export { ScanCompletionHook, type ScanCompletionHookArgs, ScanType, type ScanTypeArgs } from "./scans/definitions";
export type { Finding } from "./scans/model";
export { GeneratedSecret, type GeneratedSecretArgs } from "./secrets/generated-secret";
export type { StoreSettings } from "./secrets/store";
export { useSecretStore } from "./secrets/store-choice";
export { speedUpSdk } from "./speed";
