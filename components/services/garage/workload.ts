// What runs on the host of an S3 service.
import type { Input } from "@pulumi/pulumi";
import { FIREWALL_UNIT, privatePort } from "../../hosts/base/firewall";
import { proxy, type Site } from "../../hosts/base/proxy";
import { envFile, NEEDS_DATA, script, unitFile } from "../../hosts/formats";
import type { HostsConfig } from "../../hosts/schema";
import { combine, HOOKS, MOUNT_POINTS, template, type Workload } from "../../hosts/workload";
import type { ServiceData } from "../backup/workload";
import type { BucketConfig, GarageConfig } from "./schema";

export const PORTS = { s3: 3900, rpc: 3901, web: 3902, admin: 3903 } as const;
export const REGION = "garage";

const IMAGE = "dxflrs/garage:v2.2.0";
const UNIT = "croft-garage.service";
const CONFIG = "/etc/croft/garage";
const START = "/usr/local/lib/croft/start-garage.sh";
const DATA = `${MOUNT_POINTS.data}/garage`;

export const GARAGE_DATA: ServiceData = { engine: "restic", folder: DATA, unit: UNIT, container: "garage" };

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

export function configFile(values: Record<keyof GarageValues, string>, folder: string = DATA): string {
  const settings = {
    metadata_dir: `${folder}/meta`,
    data_dir: `${folder}/data`,
    replication_factor: 1,
    // There is no other node to recover from, so nothing may be lost or torn at a power cut.
    db_engine: "sqlite",
    metadata_fsync: true,
    data_fsync: true,
    rpc_bind_addr: `127.0.0.1:${PORTS.rpc}`,
    rpc_public_addr: `127.0.0.1:${PORTS.rpc}`,
    rpc_secret: values.rpcSecret,
    "s3_api.s3_region": REGION,
    "s3_api.api_bind_addr": `0.0.0.0:${PORTS.s3}`,
    "s3_api.root_domain": `.${s3Domain(values.domain)}`,
    "s3_web.bind_addr": `127.0.0.1:${PORTS.web}`,
    "s3_web.root_domain": `.s3-web.${values.domain}`,
    "admin.api_bind_addr": `127.0.0.1:${PORTS.admin}`,
    "admin.admin_token": values.adminToken,
  };
  return Object.entries(settings)
    .map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`)
    .join("");
}

const unit = unitFile(UNIT, {
  Unit: {
    Description: "Croft S3 store",
    Requires: "docker.service",
    Wants: FIREWALL_UNIT,
    After: `docker.service ${FIREWALL_UNIT}`,
    ...NEEDS_DATA,
  },
  Service: {
    ExecStart: `/bin/bash ${START}`,
    ExecStop: '-/bin/sh -c "docker stop garage >/dev/null"',
    RuntimeDirectory: "croft-garage",
    SyslogIdentifier: "garage",
    Restart: "always",
    RestartSec: 2,
  },
});

export function sitesOf(buckets: readonly BucketConfig[], domain: string): Site[] {
  const api = [s3Domain(domain), ...buckets.map(({ name }) => `${name}.${s3Domain(domain)}`)];
  return [
    ...api.map((name) => ({ domain: name, upstream: PORTS.s3 })),
    ...buckets.flatMap((bucket) => webDomains(bucket, domain)).map((name) => ({ domain: name, upstream: PORTS.web })),
  ];
}

export function garageWorkload(
  config: GarageConfig,
  domain: string,
  values: GarageValues,
  acme: HostsConfig["acme"],
): Workload {
  // At its usual level, Garage logs the id of each request's key.
  const variables = { RUST_LOG: "warn", ...config.environmentVars };
  const environment = template({ variables }, (known) =>
    Object.entries(known.variables)
      .map(([name, value]) => `${name}=${value}\n`)
      .join(""),
  );
  const settings = envFile({ IMAGE, CONFIG, DATA, ADMIN_PORT: PORTS.admin, DOMAIN: s3Domain(domain) });
  return combine(
    {
      packages: ["docker.io", "docker-cli", "apparmor", "ca-certificates", "curl"],
      units: [UNIT],
      loopbackPorts: [PORTS.admin, PORTS.s3],
      files: [
        unit,
        { path: `${CONFIG}/garage.toml`, content: template({ ...values }, configFile), secret: true, restarts: UNIT },
        { path: `${CONFIG}/environment`, content: environment, secret: true, restarts: UNIT },
        { path: "/etc/croft/garage.env", content: settings, restarts: UNIT },
        { path: START, content: script(__dirname, "start.sh"), restarts: UNIT },
        { path: HOOKS.prepare, content: script(__dirname, "prepare.sh") },
        { path: HOOKS.check, content: script(__dirname, "check.sh") },
      ],
    },
    proxy(sitesOf(config.buckets, domain), acme),
    privatePort(PORTS.s3, config.allowFrom),
  );
}
