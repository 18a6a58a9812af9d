// The SQL that surrounds a dump. All of it runs as the database's owner.
import { escapeLiteral } from "pg";

const OWNER = "(SELECT oid FROM pg_roles WHERE rolname = current_user)";
const DATABASE = "(SELECT oid FROM pg_database WHERE datname = current_database())";

/** The extensions that no import drops: the config's, the superuser's, and those that they need. */
export const fixedExtensions = (declared: readonly string[]): string => `
WITH RECURSIVE ids(id) AS (
  SELECT oid FROM pg_extension WHERE extowner <> ${OWNER} OR extname = ANY(ARRAY[${declared.map(escapeLiteral).join()}]::name[])
  UNION SELECT refobjid FROM pg_depend JOIN ids ON objid = id WHERE classid = 'pg_extension'::regclass AND refclassid = classid)
SELECT id FROM ids`;

/**
 * The statements that drop what the owner has made. `public`, the schemas of fixed extensions, and default privileges stay.
 * Tables go first, as one CASCADE over thousands of them takes quadratic time. OFFSET holds the planner to one look-up an
 * object, whatever it believes of catalogs that have just grown.
 */
export const drops = (declared: readonly string[]): string => `
SELECT CASE o.type
    WHEN 'large object' THEN format('SELECT lo_unlink(%s)', d.objid)
    ELSE format('DROP %s IF EXISTS %s CASCADE',
      CASE o.type WHEN 'statistics object' THEN 'statistics' WHEN 'composite type' THEN 'type' ELSE o.type END, o.identity)
  END AS statement
FROM pg_shdepend d, pg_identify_object(d.classid, d.objid, 0) o
WHERE d.deptype = 'o' AND d.dbid = ${DATABASE} AND d.refobjid = ${OWNER}
  AND o.type NOT IN ('default acl', 'extension', 'user mapping') AND (o.type, o.identity) <> ('schema', 'public')
  AND NOT (o.type = 'schema' AND d.objid IN (SELECT extnamespace FROM pg_extension WHERE oid IN (${fixedExtensions(declared)})))
  AND coalesce(o.schema, '') !~ '^pg_temp'
  AND NOT EXISTS (SELECT FROM pg_depend p
    WHERE (p.classid, p.objid, p.objsubid) = (d.classid, d.objid, 0) AND p.deptype IN ('e', 'i') OFFSET 0)
ORDER BY o.type <> 'table', o.type = 'schema', d.objid DESC`;

/** The user's rows in the tables of extensions, each as what follows a FROM. They are what pg_dump writes of those tables. */
export const OWN_ROWS = `
SELECT format('%s %s', c.oid::regclass, condition) AS rows
FROM pg_extension, unnest(extconfig, extcondition) AS own(id, condition) JOIN pg_class c ON c.oid = own.id
WHERE relkind = 'r' AND has_table_privilege(c.oid, 'DELETE') AND has_schema_privilege(relnamespace, 'USAGE')`;

/** Any number that all imports agree on. */
const LOCK = 0x696d706f;

/** What the filter calls in the place of statements that need a superuser, or that name the old database. */
const HELPERS = `
CREATE TEMP TABLE croft_later (step serial, statement text, is_pause boolean);
CREATE TEMP TABLE croft_failed (setting int, clause text);

CREATE FUNCTION pg_temp.croft_set(setting int, clause text, now boolean) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('ALTER DATABASE %I %s', current_database(), clause);
  BEGIN
    IF now THEN EXECUTE clause; END IF;
  EXCEPTION WHEN invalid_parameter_value OR undefined_object THEN NULL;
  END;
EXCEPTION WHEN insufficient_privilege OR undefined_object OR invalid_parameter_value OR invalid_name
  OR cant_change_runtime_param OR feature_not_supported THEN
  INSERT INTO pg_temp.croft_failed VALUES (setting, clause);
END $$;

CREATE FUNCTION pg_temp.croft_expect_empty(target regclass) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  IF EXISTS (SELECT FROM pg_temp.croft_before WHERE id = target AND filled) THEN
    RAISE 'the dump has only rows, and the table % is not empty', target
      USING HINT = 'fix: empty it with TRUNCATE, leave it out of the dump, or import a whole dump with --replace';
  END IF;
END $$;

CREATE FUNCTION pg_temp.croft_pause(modes "char"[]) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog AS $$
DECLARE
  one record;
BEGIN
  FOR one IN
    SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) AS pause,
      format('ALTER TABLE %1$s ADD CONSTRAINT %2$I %3$s; COMMENT ON CONSTRAINT %2$I ON %1$s IS %4$L',
        conrelid::regclass, conname, pg_get_constraintdef(oid), obj_description(oid, 'pg_constraint')) AS resume
    FROM pg_constraint WHERE contype = 'f' AND conparentid = 0 AND conrelid = ANY(ARRAY(SELECT oid FROM pg_temp.croft_tables))
    UNION ALL
    SELECT format('ALTER TABLE ONLY %s DISABLE TRIGGER %I', tgrelid::regclass, tgname),
      format('ALTER TABLE ONLY %s ENABLE %s TRIGGER %I', tgrelid::regclass,
        CASE tgenabled WHEN 'A' THEN 'ALWAYS' WHEN 'R' THEN 'REPLICA' END, tgname)
    FROM pg_trigger WHERE tgenabled = ANY(modes) AND (NOT tgisinternal OR tgconstraint = 0)
      AND tgrelid = ANY(ARRAY(SELECT oid FROM pg_temp.croft_tables))
  LOOP
    EXECUTE one.pause;
    INSERT INTO pg_temp.croft_later (statement, is_pause) VALUES (one.resume, true);
  END LOOP;
END $$;

CREATE FUNCTION pg_temp.croft_resume(everything boolean = false) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog AS $$
DECLARE
  one text;
BEGIN
  FOR one IN SELECT statement FROM pg_temp.croft_later WHERE is_pause OR everything ORDER BY step DESC LOOP EXECUTE one; END LOOP;
  DELETE FROM pg_temp.croft_later WHERE is_pause OR everything;
END $$;`;

/** Into an empty database, in the place of what it holds, or into the tables that it has. */
export type Mode = "empty" | "replace" | "fill";

const PREPARE: Record<Mode, (declared: readonly string[]) => string> = {
  empty: (declared) => `IF EXISTS (${drops(declared)}) THEN RAISE 'the database is no longer empty'; END IF;`,
  // One statement deletes the rows, as foreign keys may join their tables.
  replace: (declared) => `
  FOREACH one IN ARRAY ARRAY(${drops(declared)}) LOOP EXECUTE one; END LOOP;
  SELECT 'WITH ' || string_agg(format('d%s AS (DELETE FROM %s\n)', n, rows), ',') || ' SELECT' INTO one
    FROM (SELECT rows, row_number() OVER () AS n FROM (${OWN_ROWS}) own) numbered;
  IF one IS NOT NULL THEN EXECUTE one; END IF;`,
  fill: () => `
  FOR one IN SELECT oid::regclass FROM pg_temp.croft_tables WHERE relforcerowsecurity LOOP
    EXECUTE format('ALTER TABLE ONLY %s NO FORCE ROW LEVEL SECURITY', one);
    INSERT INTO pg_temp.croft_later (statement, is_pause)
      VALUES (format('ALTER TABLE ONLY %s FORCE ROW LEVEL SECURITY', one), false);
  END LOOP;
  FOR one IN SELECT name FROM pg_temp.croft_before LOOP
    EXECUTE format('UPDATE pg_temp.croft_before SET filled = true WHERE name = $1 AND EXISTS (SELECT FROM %s)', one) USING one;
  END LOOP;`,
};

/** The session began with the database's settings, so it needs the server's `defaults` as well. */
const reset = (defaults: Record<string, string>): string => `
BEGIN
  EXECUTE format('ALTER DATABASE %I RESET ALL', current_database());
  PERFORM set_config(name, value, false) FROM jsonb_each_text(${escapeLiteral(JSON.stringify(defaults))})
    JOIN pg_settings ON name = key WHERE source = 'database';
END`;

/** It looks at the database again, as that may have changed since the question was asked. */
export const opening = (mode: Mode, declared: readonly string[], defaults: Record<string, string>): string => `
BEGIN;
CREATE TEMP VIEW croft_tables AS SELECT oid, relkind, relforcerowsecurity FROM pg_catalog.pg_class c
  WHERE relkind IN ('r', 'p') AND relpersistence <> 't' AND relowner = ${OWNER} AND NOT EXISTS (SELECT FROM pg_catalog.pg_depend
    WHERE (classid, objid, deptype) = ('pg_catalog.pg_class'::regclass, c.oid, 'e') OFFSET 0);
CREATE TEMP TABLE croft_before (id oid UNIQUE, name text PRIMARY KEY, filled boolean);
${HELPERS}
CREATE FUNCTION pg_temp.croft_reset() RETURNS void LANGUAGE plpgsql
  AS ${escapeLiteral(mode === "replace" ? reset(defaults) : "BEGIN END")};
CREATE FUNCTION pg_temp.croft_prepare() RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog AS $$
DECLARE
  one text;
BEGIN
  IF NOT pg_try_advisory_xact_lock(${LOCK}) THEN
    RAISE 'another import into this database is under way'
      USING HINT = 'fix: wait for it; or, if it has lost its connection, end its session, whose application_name is croft-import';
  END IF;
  INSERT INTO pg_temp.croft_before SELECT oid, oid::regclass FROM pg_temp.croft_tables;
  ${PREPARE[mode](declared)}
END $$;
SELECT pg_temp.croft_prepare()`;

/** The names of a database's own settings. */
export const settingNames = (database = DATABASE): string => `ARRAY(SELECT split_part(unnest(setconfig), '=', 1)
  FROM pg_db_role_setting WHERE setrole = 0 AND setdatabase = ${database})`;

/** What `CLOSING` reports. */
export interface Imported {
  tables: number;
  rows: number;
  /** The numbers of the settings that could not be set. */
  failed: number[];
  settings: string[];
  /** How many of the tables from before are no more, and the first of them. */
  gone: number;
  goneNames: string[];
}

/** Sent only after the whole dump. Without it, the session's end rolls everything back. */
export const CLOSING = `
SET client_min_messages = error; SET client_encoding = 'UTF8'; SET search_path = pg_catalog;
SELECT pg_temp.croft_resume(true);
-- An extension's settings are known only once the dump has used the extension.
WITH tried AS (DELETE FROM pg_temp.croft_failed RETURNING *) SELECT pg_temp.croft_set(setting, clause, false) FROM tried;
WITH gone AS (SELECT name FROM pg_temp.croft_before WHERE to_regclass(name) IS NULL)
SELECT jsonb_build_object('tables', count(*), 'rows', coalesce(sum(pg_stat_get_xact_tuples_inserted(oid)), 0),
  'failed', ARRAY(SELECT setting FROM pg_temp.croft_failed), 'settings', ${settingNames()},
  'gone', (SELECT count(*) FROM gone), 'goneNames', ARRAY(SELECT name FROM gone ORDER BY name LIMIT 5)) AS report
FROM pg_temp.croft_tables WHERE relkind = 'r' \\gset
ANALYZE;
COMMIT;
\\echo 'fact\\treport\\t':report
`;
