// The providers behind Croft's dynamic resources, beside those of the service types. State refers to them by these names, so a name is never changed.
import type { dynamic } from "@pulumi/pulumi";
import { CroftError } from "./core/errors";

const PROVIDERS: Record<string, () => { provider: dynamic.ResourceProvider }> = {
  BackupKeyring: () => require("./services/backup/keyring-provider"),
  Bucket: () => require("./s3/bucket-provider"),
  HostBase: () => require("./hosts/release/provider"),
  HostCertificates: () => require("./hosts/domains/certificates-provider"),
  HostGrant: () => require("./hosts/base/grant-provider"),
  HostGuard: () => require("./hosts/hetzner/guard-provider"),
  HostLoginKey: () => require("./hosts/ssh/key-provider"),
  HostMove: () => require("./hosts/hetzner/move-provider"),
  HostRelease: () => require("./services/docker/release-provider"),
  HostSetup: () => require("./hosts/base/setup-provider"),
  HostSlot: () => require("./hosts/shared/slot-provider"),
  HostStop: () => require("./hosts/hetzner/stop-provider"),
  Inventory: () => require("./inventory-provider"),
  RotationClock: () => require("./secrets/record/clock-provider"),
  SecretRecord: () => require("./secrets/record/provider"),
};

export function load(type: string): dynamic.ResourceProvider {
  const core = PROVIDERS[type];
  if (core) return core().provider;
  const { SERVICE_TYPES } = require("./services/registry") as typeof import("./services/registry");
  const step = SERVICE_TYPES.flatMap(({ steps }) => steps?.[type] ?? [])[0];
  if (!step) throw new CroftError(`This stack holds a ${type}, made by a newer pulumi-croft. Upgrade the package.`);
  return step();
}
