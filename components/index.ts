export { CroftError, ValidationError, type Location, type Problem } from "./core/errors";
export type { Transform } from "./core/transform";
export { DockerService, type DockerServiceArgs } from "./services/docker/service";
export { HostGroup, type HostGroupArgs } from "./services/group";
export { hostShape } from "./services/host-schema";
export { declareFleet, type Fleet, summarize } from "./services/host/fleet";
export { template, type Workload } from "./services/host/workload";
export type { Plugin, ProviderType, Service, ServiceSummary, ServiceType } from "./services/registry";
