// What a config rents at Hetzner.
import { DEFAULT_INSTANCE_TYPE, type Location } from "../hosts/placement";
import type { HostConfig } from "../hosts/schema";
import { hasBackupVolume, sharedStorage, type Storage, volumesOf, type VolumeSpec } from "../hosts/volume-plan";
import { planBackups } from "./backup/plan";
import type { Registry, ServicesConfig } from "./contract";
import { withoutDisabled } from "./enabled";
import { keepsData } from "./registry";
import { locationsOf } from "./schema";

export interface PlannedMachine {
  /** That of the shared server or the service, with the index where there are several instances. */
  name: string;
  type: string;
  location: Location;
  /** Undefined where a plugin's type does not say whether it keeps data. */
  volumes: VolumeSpec[] | undefined;
}

type Entry = Omit<HostConfig, "instances"> & { instances?: number };

/** Each has a primary address of either family too. */
export function planMachines(given: ServicesConfig, registry: Registry): PlannedMachine[] {
  const config = withoutDisabled(given, registry);
  const { providers = [], servers = [], services = [], hosts } = config;
  const backups = providers
    .flatMap(({ type }) => registry.providers.get(type) ?? [])
    .filter(({ kind }) => kind === "backup");
  const group = { hosts, backupVolume: backups.length === 0 || backups.some(({ hasBucket }) => !hasBucket) };
  const fallback = providers.find((it) => it.defaultInstanceType)?.defaultInstanceType as string | undefined;
  const machinesOf = (entry: Entry, storage: Storage | undefined): PlannedMachine[] =>
    Array.from({ length: entry.instances ?? 1 }, (_, index) => ({
      name: (entry.instances ?? 1) > 1 ? `${entry.name}-${index}` : entry.name,
      type: entry.hetznerInstanceType ?? fallback ?? DEFAULT_INSTANCE_TYPE,
      location: locationsOf(config).of(entry),
      volumes: storage && volumesOf(entry, storage, index),
    }));
  const onOwnServers = services.filter(({ server, instances }) => server === undefined && instances !== undefined);
  return [
    ...servers.flatMap((server) => machinesOf(server, sharedStorage(server, group))),
    ...onOwnServers.flatMap((service) => {
      const [entry, hasData] = [service as Entry, keepsData(service, registry)];
      const both = planBackups(entry, hosts?.backup).enabled && hasBackupVolume(entry, group);
      return machinesOf(entry, hasData === undefined ? undefined : !hasData ? "none" : both ? "both" : "data");
    }),
  ];
}
