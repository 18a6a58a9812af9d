// What runs on the host of an S3 service.
import type { Input } from "@pulumi/pulumi";
import { mapValues } from "../../core/values";
import { privatePorts, silenced } from "../../hosts/base/firewall";
import { envFile, script, scripts, unitFile } from "../../hosts/formats";
import { isShared, nameIn, portIn, scriptFiles, type Slot, slotOf } from "../../hosts/slot";
import { combine, type HostFile, type Route, template, type Workload } from "../../hosts/workload";
import type { ServiceData } from "../backup/engine";
import { containerNeeds } from "../container-unit";
import type { BucketConfig, GarageConfig } from "./schema";

const PORTS = { s3: 3900, rpc: 3901, web: 3902, admin: 3903 } as const;
export const REGION = "garage";

const IMAGE = "dxflrs/garage:v2.2.0";
const USER_ID = 65532;
const START = "start-garage.sh";

export const portsIn = (slot: Slot): Record<keyof typeof PORTS, number> =>
  mapValues(PORTS, (port) => portIn(slot, port)) as Record<keyof typeof PORTS, number>;

export const adminPortOf = (target: { slot?: Slot }): number => portsIn(slotOf(target)).admin;

export const garageData = (slot: Slot): ServiceData => ({
  engine: "restic",
  folder: `${slot.data}/garage`,
  unit: nameIn(slot, "garage.service"),
  container: `garage${slot.suffix}`,
});

export interface GarageValues {
  rpcSecret: Input<string>;
  adminToken: Input<string>;
  /** The server's DNS name, once the names below it resolve. */
  domain: Input<string>;
}

export const s3Domain = (domain: string): string => `s3.${domain}`;

/** Where anyone can get a bucket's objects. */
export function webDomains({ name, publicAccess, publicAccessDomains }: BucketConfig, domain: string): string[] {
  return publicAccess ? [...new Set([`${name}.s3-web.${domain}`, ...publicAccessDomains])] : [];
}

export function configFile(slot: Slot, values: Record<keyof GarageValues, string>): string {
  const [{ folder }, ports] = [garageData(slot), portsIn(slot)];
  const settings = {
    metadata_dir: `${folder}/meta`,
    data_dir: `${folder}/data`,
    replication_factor: 1,
    // There is no other node to recover from, so nothing may be lost or torn at a power cut.
    db_engine: "sqlite",
    metadata_fsync: true,
    data_fsync: true,
    rpc_bind_addr: `127.0.0.1:${ports.rpc}`,
    rpc_public_addr: `127.0.0.1:${ports.rpc}`,
    rpc_secret: values.rpcSecret,
    "s3_api.s3_region": REGION,
    "s3_api.api_bind_addr": `0.0.0.0:${ports.s3}`,
    "s3_api.root_domain": `.${s3Domain(values.domain)}`,
    "s3_web.bind_addr": `127.0.0.1:${ports.web}`,
    "s3_web.root_domain": `.s3-web.${values.domain}`,
    "admin.api_bind_addr": `127.0.0.1:${ports.admin}`,
    "admin.admin_token": values.adminToken,
  };
  return Object.entries(settings)
    .map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`)
    .join("");
}

function serverUnit(slot: Slot): HostFile {
  const { unit, container } = garageData(slot);
  return unitFile(unit, {
    Unit: {
      Description: "Croft S3 store",
      ...containerNeeds(slot, { data: true }),
    },
    Service: {
      ExecStart: `/bin/bash ${slot.scripts}/${START}`,
      ExecStop: `-/bin/sh -c "docker stop ${container} >/dev/null"`,
      RuntimeDirectory: nameIn(slot, "garage"),
      SyslogIdentifier: "garage",
      Restart: "always",
      RestartSec: 2,
    },
  });
}

export function routesOf(slot: Slot, buckets: readonly BucketConfig[], domain: string): Route[] {
  const ports = portsIn(slot);
  const api = [s3Domain(domain), ...buckets.map(({ name }) => `${name}.${s3Domain(domain)}`)];
  return [
    ...api.map((name) => ({ domain: name, upstream: ports.s3 })),
    ...buckets.flatMap((bucket) => webDomains(bucket, domain)).map((name) => ({ domain: name, upstream: ports.web })),
  ];
}

export function garageWorkload(slot: Slot, config: GarageConfig, domain: string, values: GarageValues): Workload {
  const [{ unit, folder }, ports, own] = [garageData(slot), portsIn(slot), `${slot.settings}/garage`];
  // At its usual level, Garage logs the id of each request's key.
  const variables = { RUST_LOG: "warn", ...config.environmentVars };
  const environment = template({ variables }, (known) =>
    Object.entries(known.variables)
      .map(([name, value]) => `${name}=${value}\n`)
      .join(""),
  );
  const settings = envFile({
    IMAGE,
    USER_ID,
    CONFIG: own,
    DATA: folder,
    ADMIN_PORT: ports.admin,
    DOMAIN: s3Domain(domain),
  });
  const toml = template({ ...values }, (known) => configFile(slot, known));
  return combine(
    {
      packages: ["docker.io", "docker-cli", "apparmor", "ca-certificates", "curl"],
      units: [unit],
      loopbackPorts: [ports.admin, ports.s3],
      routes: routesOf(slot, config.buckets, domain),
      files: [
        serverUnit(slot),
        // It is in the host's own network, where the neighbours listen.
        ...(isShared(slot) ? [silenced(slot, USER_ID)] : []),
        { path: `${own}/garage.toml`, content: toml, secret: true, restarts: unit },
        { path: `${own}/environment`, content: environment, secret: true, restarts: unit },
        { path: `${slot.settings}/garage.env`, content: settings, restarts: unit },
        ...scriptFiles(slot, {
          ...scripts(__dirname, "prepare.sh", "check.sh"),
          [START]: script(__dirname, "start.sh"),
        }),
      ],
    },
    privatePorts(slot, [{ port: ports.s3 }], config.allowFrom),
  );
}
