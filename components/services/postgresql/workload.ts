// What runs on the host of a PostgreSQL service.
import type { Input } from "@pulumi/pulumi";
import { FIREWALL_UNIT, privatePort } from "../../hosts/base/firewall";
import { envFile, mountUnitName, NEEDS_DATA, script, unitFile } from "../../hosts/formats";
import { combine, HOOKS, MOUNT_POINTS, template, type Workload } from "../../hosts/workload";
import type { ServiceData } from "../backup/workload";
import { DEBIAN_MAJOR, type PostgresqlConfig } from "./schema";

export const PORT = 5432;
const SOCKETS = "/run/postgresql";
export const SOCKET = `${SOCKETS}/.s.PGSQL.${PORT}`;

const UNIT = "croft-postgresql.service";
const CONFIG = "/etc/croft/postgresql";
const CLUSTERS = `${MOUNT_POINTS.data}/postgresql`;
const LIBRARY = "/usr/local/lib/croft/postgresql";
const PRE_START = "/usr/local/lib/croft/before-postgresql.sh";
/** The server's own copy of the key, as only root can read the one that is delivered. */
const KEY = "/run/croft-postgresql/server.key";

// The superuser has no password, and is reached only on the host. Which private addresses get this far is up to the firewall.
const HBA = `local   all postgres               peer map=croft
host    all all      127.0.0.1/32  scram-sha-256
host    all all      ::1/128       scram-sha-256
hostssl all all      0.0.0.0/0     scram-sha-256
`;
const IDENT = "croft root postgres\ncroft postgres postgres\n";

const ARCHIVING = {
  archive_mode: true,
  archive_command: "pgbackrest --stanza=main archive-push %p",
  archive_timeout: 60,
};

export function postgresqlData({ majorVersion }: PostgresqlConfig): ServiceData {
  return { engine: "pgbackrest", folder: `${CLUSTERS}/${majorVersion}`, unit: UNIT, sockets: SOCKETS };
}

export function configFile(
  { majorVersion, settings }: Pick<PostgresqlConfig, "majorVersion" | "settings">,
  backedUp: boolean = false,
): string {
  const all = {
    data_directory: `${CLUSTERS}/${majorVersion}`,
    hba_file: `${CONFIG}/pg_hba.conf`,
    ident_file: `${CONFIG}/pg_ident.conf`,
    // The private address appears only after boot has begun.
    listen_addresses: "*",
    port: PORT,
    unix_socket_directories: SOCKETS,
    ssl: true,
    ssl_cert_file: `${CONFIG}/server.crt`,
    ssl_key_file: KEY,
    password_encryption: "scram-sha-256",
    timezone: "UTC",
    log_timezone: "UTC",
    log_line_prefix: "[%p] %q%u@%d ",
    default_text_search_config: "pg_catalog.english",
    ...(backedUp && ARCHIVING),
    ...settings,
  };
  return Object.entries(all)
    .map(([name, value]) => `${name} = '${String(value).replace(/['\\]/g, "$&$&")}'\n`)
    .join("");
}

/** For systemd's `EnvironmentFile`, which reads double quotes as a shell does. */
function environmentFile(variables: Record<string, string>): string {
  return Object.keys(variables)
    .sort()
    .map((name) => `${name}="${variables[name]?.replace(/["\\`$]/g, "\\$&")}"\n`)
    .join("");
}

function serverUnit(major: number): ReturnType<typeof unitFile> {
  return unitFile(UNIT, {
    Unit: {
      Description: "Croft PostgreSQL",
      Wants: FIREWALL_UNIT,
      // It archives its last WAL as it stops.
      After: `${FIREWALL_UNIT} ${mountUnitName("backup")} network.target`,
      ...NEEDS_DATA,
    },
    Service: {
      Type: "notify",
      User: "postgres",
      EnvironmentFile: `${CONFIG}/environment`,
      ExecStartPre: `+/bin/bash ${PRE_START}`,
      ExecStart: `/usr/lib/postgresql/${major}/bin/postgres --config-file=${CONFIG}/postgresql.conf`,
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
}

export function postgresqlWorkload(
  config: PostgresqlConfig,
  tls: { certificate: Input<string>; key: Input<string> },
  backedUp: boolean,
): Workload {
  const { majorVersion, upgradeFrom, environmentVars } = config;
  const packages = [`postgresql-${majorVersion}`, ...config.packages];
  const inDebian = majorVersion === DEBIAN_MAJOR;
  // A rebuilt server needs the old version too, for data or a backup that has yet to be converted.
  const pgdg = [...(inDebian ? [] : packages), ...(upgradeFrom ? [`postgresql-${upgradeFrom}`] : [])];
  const settings = {
    ...{ MAJOR: majorVersion, UPGRADE_FROM: upgradeFrom ?? "", PGDG_PACKAGES: pgdg },
    ...{ CLUSTERS, CONFIG, SOCKETS, KEY, PORT, UNIT },
  };
  const environment = template({ environmentVars }, (known) => environmentFile(known.environmentVars));
  return combine(
    {
      packages: ["postgresql-common", ...(inDebian ? packages : []), ...(pgdg.length > 0 ? ["ca-certificates"] : [])],
      masked: ["postgresql.service"],
      units: [UNIT],
      loopbackPorts: [PORT],
      files: [
        serverUnit(majorVersion),
        {
          path: "/etc/postgresql-common/createcluster.d/croft.conf",
          content: "create_main_cluster = false\n",
          bootstrap: true,
        },
        { path: `${CONFIG}/postgresql.conf`, content: configFile(config, backedUp), restarts: UNIT },
        { path: `${CONFIG}/pg_hba.conf`, content: HBA, restarts: UNIT },
        { path: `${CONFIG}/pg_ident.conf`, content: IDENT, restarts: UNIT },
        { path: `${CONFIG}/environment`, content: environment, secret: true, restarts: UNIT },
        { path: `${CONFIG}/server.crt`, content: template(tls, ({ certificate }) => certificate), restarts: UNIT },
        { path: `${CONFIG}/server.key`, content: template(tls, ({ key }) => key), secret: true, restarts: UNIT },
        { path: "/etc/croft/postgresql.env", content: envFile(settings) },
        { path: PRE_START, content: script(__dirname, "before-start.sh") },
        { path: HOOKS.prepare, content: script(__dirname, "prepare.sh") },
        { path: HOOKS.initialize, content: script(__dirname, "initialize.sh") },
        { path: HOOKS.status, content: script(__dirname, "status.sh") },
        { path: HOOKS.finish, content: script(__dirname, "finish.sh") },
        ...["clusters.sh", "upgrade.sh"].map((name) => ({
          path: `${LIBRARY}/${name}`,
          content: script(__dirname, name),
        })),
      ],
    },
    privatePort(PORT, config.allowFrom),
  );
}
