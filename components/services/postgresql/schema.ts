import { z } from "zod";
import { type Problem, under } from "../../core/errors";
import { checked, object, textWhere } from "../../core/schema/parts";
import { DEBIAN_PACKAGE } from "../../core/schema/patterns";
import { sizeFrom } from "../../core/schema/size";
import { duplicates } from "../../core/schema/suggest";
import { entryShape, environmentVars } from "../../hosts/schema";
import { storeComponentShape, storeShape } from "../store-schema";
import { checkDatabase, database } from "./database-schema";
import { checkSettings } from "./settings";

/** The major version in Debian 13. */
export const DEBIAN_MAJOR = 17;

/** The settings that Croft's own setup rests on. */
const FIXED_SETTINGS =
  /^(include.*|data_directory|(config|hba|ident|external_pid)_file|listen_addresses|port|unix_socket_.*|ssl|ssl_(cert|key)_file|password_encryption|archive_(mode|command|library)|restore_command|recovery_target.*)$/;

const settingName = textWhere(
  (name) => /^[a-z_][a-z0-9_]*(\.[a-z_][a-z0-9_]*)?$/.test(name) && !FIXED_SETTINGS.test(name),
  "must be the lower-case name of a setting, and not one that Croft manages: files, addresses, TLS keys, password hashing or backups",
  "use one such as shared_buffers",
);
const settingText = textWhere(/^[^\0\r\n]*$/, "must be one line", "join the lines");

const majorVersion = z.number().int().min(14).max(18);

const postgresqlShape = {
  ...storeShape,
  /**
   * PostgreSQL's major version, from 14 to 18. Version 17 comes from Debian, and the others from the PostgreSQL
   * project's repository. To upgrade, also set `upgradeFrom`. Downgrades are not possible.
   * @default 17
   * @example majorVersion: 18
   */
  majorVersion: majorVersion.default(DEBIAN_MAJOR),
  /**
   * The major version of the existing data. Setting it allows `pulumi up` to upgrade the data to `majorVersion`. The
   * old data stays on the volume until you remove this key.
   * @default a change of `majorVersion` is refused
   */
  upgradeFrom: majorVersion.optional(),
  /**
   * The databases. Each has a user of the same name that owns it.
   * @example databases: [{ name: "shop", users: [{ name: "reports", read: true }] }]
   */
  databases: z.array(database).default([]),
  /**
   * Additional Debian packages, for extensions that PostgreSQL does not include.
   * @example packages: ["postgresql-17-pgvector"]
   */
  packages: z
    .array(textWhere(DEBIAN_PACKAGE, "must be a package's name", "use one such as postgresql-17-cron"))
    .default([]),
  /**
   * The amount of memory that Croft tunes PostgreSQL's settings for. It is not a limit. Changing it restarts
   * PostgreSQL.
   * @default all the memory of a dedicated server, or a quarter of a shared server's
   */
  memory: sizeFrom("256Mi").optional(),
  /**
   * Settings for postgresql.conf. They override the settings that Croft tunes. Changing them restarts PostgreSQL.
   * @example settings: { max_connections: 200, work_mem: "16MB" }
   */
  settings: z.record(settingName, z.union([settingText, z.number(), z.boolean()])).default({}),
  /**
   * Environment variables of the PostgreSQL process. The top-level `environmentVars` do not apply, so changing them
   * never restarts PostgreSQL.
   */
  environmentVars: environmentVars.default({}),
};

export type PostgresqlConfig = z.output<z.ZodObject<typeof postgresqlShape>>;

type Versions = Pick<PostgresqlConfig, "majorVersion" | "upgradeFrom" | "packages">;

function checkUpgrade({ majorVersion, upgradeFrom, packages }: Versions): Problem[] {
  if (upgradeFrom === undefined) return [];
  if (upgradeFrom >= majorVersion) {
    const message = `got ${upgradeFrom}, but must be lower than majorVersion, which is ${majorVersion}`;
    return [{ path: ["upgradeFrom"], message, fix: "give the current version here, and the new one in majorVersion" }];
  }
  return packages.flatMap((name, index) => {
    const newer = name.replace(`postgresql-${upgradeFrom}-`, `postgresql-${majorVersion}-`);
    const message = `"${name}" is for the old version`;
    return newer === name ? [] : [{ path: ["packages", index], message, fix: `write ${newer}` }];
  });
}

function checkPostgresql(
  config: Versions & Pick<PostgresqlConfig, "databases" | "environmentVars" | "settings">,
): Problem[] {
  const { databases, environmentVars, settings } = config;
  const holders = new Map(databases.map(({ name }) => [name, `the owner of "${name}"`]));
  const taken = databases.flatMap((entry, index) =>
    entry.users.flatMap(({ name }, position) => {
      const message = `"${name}" is the name of ${holders.get(name)} already`;
      const problems = holders.has(name) ? [{ path: ["users", position, "name"], message, fix: "rename it" }] : [];
      holders.set(name, `a user of "${entry.name}"`);
      return under(["databases", index], problems);
    }),
  );
  const stillThere = databases.flatMap(({ renamedFrom: old }, index) => {
    const rival = databases.find((other, at) => other.name === old || (at < index && old && other.renamedFrom === old));
    const message = `"${old}" is ${rival?.name === old ? "still declared" : `renamed to "${rival?.name}" already`}`;
    return rival ? [{ path: ["databases", index, "renamedFrom"], message, fix: "remove one of the two" }] : [];
  });
  const unusable = Object.keys(environmentVars)
    .filter((name) => /\W/.test(name))
    .map((name) => ({
      path: ["environmentVars", name],
      message: "systemd passes on only names of letters, digits and underscores",
      fix: "rename it",
    }));
  const minimal = /^minimal$/i.test(String(settings.wal_level))
    ? [{ path: ["settings", "wal_level"], message: "is too low to restore from", fix: "use replica or logical" }]
    : [];
  return [
    ...duplicates(["databases"], "database", databases),
    ...databases.flatMap((entry, index) => under(["databases", index], checkDatabase(entry, config.majorVersion))),
    ...taken,
    ...stillThere,
    ...unusable,
    ...minimal,
    ...checkSettings(settings),
    ...checkUpgrade(config),
  ];
}

/** An entry of `services`. */
export const postgresqlEntrySchema = checked(
  object({
    /** PostgreSQL, installed from Debian's or the PostgreSQL project's packages. */
    type: z.literal("postgresql"),
    ...postgresqlShape,
    ...entryShape,
  }),
  checkPostgresql,
);

export const postgresqlServiceSchema = checked(object({ ...postgresqlShape, ...storeComponentShape }), checkPostgresql);
