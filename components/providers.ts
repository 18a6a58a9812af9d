// The providers behind Croft's dynamic resources. State refers to them by these names, so a name is never changed.
import type { dynamic } from "@pulumi/pulumi";
import { CroftError } from "./core/errors";

const PROVIDERS: Record<string, () => { provider: dynamic.ResourceProvider }> = {
  BackupKeyring: () => require("./services/backup/keyring-provider"),
  Bucket: () => require("./s3/bucket-provider"),
  GarageBucket: () => ({ provider: require("./services/garage/providers").bucket }),
  GarageKey: () => ({ provider: require("./services/garage/providers").key }),
  GarageLayout: () => ({ provider: require("./services/garage/providers").layout }),
  GarageOldKeys: () => ({ provider: require("./services/garage/providers").oldKeys }),
  HostBase: () => require("./hosts/release/provider"),
  HostCertificates: () => require("./hosts/domains/certificates-provider"),
  HostGrant: () => require("./hosts/base/grant-provider"),
  HostGuard: () => require("./hosts/hetzner/guard-provider"),
  HostMove: () => require("./hosts/hetzner/move-provider"),
  HostRelease: () => require("./services/docker/release-provider"),
  HostSetup: () => require("./hosts/base/setup-provider"),
  HostSlot: () => require("./hosts/shared/slot-provider"),
  HostStop: () => require("./hosts/hetzner/stop-provider"),
  Inventory: () => require("./inventory-provider"),
  PostgresqlCluster: () => ({ provider: require("./services/postgresql/providers").cluster }),
  PostgresqlDatabase: () => ({ provider: require("./services/postgresql/providers").database }),
  PostgresqlLogin: () => ({ provider: require("./services/postgresql/providers").login }),
  PostgresqlOldLogins: () => ({ provider: require("./services/postgresql/providers").oldLogins }),
  PostgresqlUser: () => ({ provider: require("./services/postgresql/providers").user }),
  ReleaseCommand: () => require("./services/docker/command-provider"),
  RotationClock: () => require("./secrets/record/clock-provider"),
  SecretRecord: () => require("./secrets/record/provider"),
};

export function load(type: string): dynamic.ResourceProvider {
  const module = PROVIDERS[type];
  if (!module) throw new CroftError(`This stack holds a ${type}, made by a newer pulumi-croft. Upgrade the package.`);
  return module().provider;
}
