// What runs on the host of a PostgreSQL service.
import type { Input } from "@pulumi/pulumi";
import { bytesOf } from "../../core/schema/size";
import { FIREWALL_UNIT, privatePorts } from "../../hosts/base/firewall";
import { mountUnitName } from "../../hosts/base/mounts";
import { envFile, script, scripts, unitFile } from "../../hosts/formats";
import { isShared, nameIn, needsRelease, scriptFiles, type Slot } from "../../hosts/slot";
import { combine, type HostFile, template, type Workload } from "../../hosts/workload";
import type { ServiceData } from "../backup/engine";
import { pgbackrest } from "./pgbackrest";
import { postgresqlPlaces } from "./places";
import { DEBIAN_MAJOR, type PostgresqlConfig } from "./schema";

const PRE_START = "before-postgresql.sh";

/** It is sized for this part of a shared server. */
const SHARED_PART = 4;

/** The other sizes follow `max_connections`, where that is a plain number. */
const connectionsIn = ({ settings }: PostgresqlConfig): string =>
  /^[1-9]\d{0,5}$/.exec(String(settings.max_connections))?.[0] ?? "";

// The superuser has no password, and is reached only on the host. Which private addresses get this far is up to the firewall.
const HBA = `local   all postgres               peer map=croft
local   replication postgres       peer map=croft
host    all all      127.0.0.1/32  scram-sha-256
host    all all      ::1/128       scram-sha-256
hostssl all all      0.0.0.0/0     scram-sha-256
`;
const IDENT = "croft root postgres\ncroft postgres postgres\n";

export function postgresqlData(slot: Slot, { majorVersion }: PostgresqlConfig): ServiceData {
  const { clusters, unit } = postgresqlPlaces(slot);
  return { engine: pgbackrest(slot), folder: `${clusters}/${majorVersion}`, unit };
}

/** `archiveTimeout` is in seconds, and set where there are backups. */
export function configFile(
  slot: Slot,
  { majorVersion, settings, memory }: Pick<PostgresqlConfig, "majorVersion" | "settings" | "memory">,
  archiveTimeout?: number,
): string {
  const { clusters, config, port, sockets, key, pgbackrest } = postgresqlPlaces(slot);
  const archiver = `pgbackrest${slot.suffix && ` --config=${pgbackrest}`} --stanza=main archive-push %p`;
  const all = {
    data_directory: `${clusters}/${majorVersion}`,
    hba_file: `${config}/pg_hba.conf`,
    ident_file: `${config}/pg_ident.conf`,
    // The private address appears only after boot has begun.
    listen_addresses: "*",
    port,
    unix_socket_directories: sockets,
    ssl: true,
    ssl_cert_file: `${config}/server.crt`,
    ssl_key_file: key,
    password_encryption: "scram-sha-256",
    timezone: "UTC",
    log_timezone: "UTC",
    log_line_prefix: "[%p] %q%u@%d ",
    default_text_search_config: "pg_catalog.english",
    ...(archiveTimeout && { archive_mode: true, archive_command: archiver, archive_timeout: archiveTimeout }),
    ...settings,
  };
  const lines = Object.entries(all).map(([name, value]) => `${name} = '${String(value).replace(/['\\]/g, "$&$&")}'\n`);
  // It makes a change of `memory` a change of this file, and so a restart.
  const note = memory === undefined ? "" : `# The other settings are sized for ${bytesOf(memory)} bytes of memory.\n`;
  return note + lines.join("");
}

/** For systemd's `EnvironmentFile`, which reads double quotes as a shell does. */
function environmentFile(variables: Record<string, string>): string {
  return Object.keys(variables)
    .sort()
    .map((name) => `${name}="${variables[name]?.replace(/["\\`$]/g, "\\$&")}"\n`)
    .join("");
}

/** A change to it waits for the next start. The version is in postgresql.conf too, which does restart the server. */
function serverUnit(slot: Slot, major: number): HostFile {
  const { unit, config, sized } = postgresqlPlaces(slot);
  const { restarts: _, ...file } = unitFile(unit, {
    Unit: {
      Description: "Croft PostgreSQL",
      Wants: FIREWALL_UNIT,
      // It archives its last WAL as it stops.
      After: `${FIREWALL_UNIT} ${mountUnitName("backup")} network.target`,
      ...needsRelease(slot, { data: true }),
    },
    Service: {
      Type: "notify",
      User: "postgres",
      EnvironmentFile: `${config}/environment`,
      ExecStartPre: `+/bin/bash ${slot.scripts}/${PRE_START}`,
      ExecStart: `/usr/lib/postgresql/${major}/bin/postgres --config-file=${sized}`,
      ExecReload: "/bin/kill -HUP $MAINPID",
      SyslogIdentifier: "postgresql",
      // A fast shutdown, led by the main process.
      KillMode: "mixed",
      KillSignal: "SIGINT",
      // Recovery and the last checkpoint take as long as they take.
      TimeoutStartSec: "infinity",
      TimeoutStopSec: "20min",
      // The server outlives a backend that runs out of memory.
      OOMPolicy: "continue",
      Restart: "always",
      RestartSec: 2,
      NoNewPrivileges: "yes",
      PrivateTmp: "yes",
      ProtectSystem: "full",
      ProtectHome: "yes",
    },
  });
  return file;
}

/** On a shared server, psql's own defaults lead to no service. */
function psqlCommand(slot: Slot): HostFile {
  const { sockets, port } = postgresqlPlaces(slot);
  const content = `#!/bin/sh\nexec psql --username postgres --host ${sockets} --port ${port} "$@"\n`;
  return { path: `/usr/local/sbin/${nameIn(slot, "psql")}`, content, executable: true };
}

export function postgresqlWorkload(
  slot: Slot,
  service: PostgresqlConfig,
  tls: { certificate: Input<string>; key: Input<string> },
  archiveTimeout: number | undefined,
): Workload {
  const { majorVersion, upgradeFrom, environmentVars } = service;
  const { unit, port, config, settings, clusters, sockets, spool, key, sized } = postgresqlPlaces(slot);
  const bytes = service.memory === undefined ? undefined : bytesOf(service.memory);
  const part = isShared(slot) ? SHARED_PART : 1;
  const packages = [`postgresql-${majorVersion}`, ...service.packages];
  const inDebian = majorVersion === DEBIAN_MAJOR;
  // A rebuilt server needs the old version too, for data or a backup that has yet to be converted.
  const pgdg = [...(inDebian ? [] : packages), ...(upgradeFrom ? [`postgresql-${upgradeFrom}`] : [])];
  const values = envFile({
    ...{ MAJOR: majorVersion, UPGRADE_FROM: upgradeFrom ?? "", PGDG_PACKAGES: pgdg },
    ...{ CLUSTERS: clusters, CONFIG: config, SOCKETS: sockets, SPOOL: spool, KEY: key, PORT: port, UNIT: unit },
    ...{ SIZED: sized, PART: part, MEMORY: bytes ?? "", CONNECTIONS: connectionsIn(service) },
  });
  const environment = template({ environmentVars }, (known) => environmentFile(known.environmentVars));
  return combine(
    {
      packages: ["postgresql-common", ...(inDebian ? packages : []), ...(pgdg.length > 0 ? ["ca-certificates"] : [])],
      masked: ["postgresql.service"],
      units: [unit],
      loopbackPorts: [port],
      limits: [bytes ? { bytes } : { share: 1 / part }],
      files: [
        serverUnit(slot, majorVersion),
        {
          path: `/etc/postgresql-common/createcluster.d/croft${slot.suffix}.conf`,
          content: "create_main_cluster = false\n",
          bootstrap: true,
          early: true,
        },
        { path: `${config}/postgresql.conf`, content: configFile(slot, service, archiveTimeout), restarts: unit },
        // finish.sh has the server read these two again.
        { path: `${config}/pg_hba.conf`, content: HBA },
        { path: `${config}/pg_ident.conf`, content: IDENT },
        { path: `${config}/environment`, content: environment, secret: true, restarts: unit },
        { path: `${config}/server.crt`, content: template(tls, ({ certificate }) => certificate), restarts: unit },
        { path: `${config}/server.key`, content: template(tls, ({ key }) => key), secret: true, restarts: unit },
        { path: settings, content: values },
        ...(isShared(slot) ? [psqlCommand(slot)] : []),
        ...scriptFiles(slot, {
          ...scripts(__dirname, "clusters.sh", "upgrade.sh", "prepare.sh", "initialize.sh", "status.sh", "finish.sh"),
          ...scripts(__dirname, "sizes.sh"),
          [PRE_START]: script(__dirname, "before-start.sh"),
        }),
      ],
    },
    privatePorts(slot, [{ port }], service.allowFrom),
  );
}
