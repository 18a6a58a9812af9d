// The SQL that surrounds a dump. All of it runs as the database's owner.

/** The statements that drop what the owner has made. The `public` schema, extensions and default privileges stay. */
const DROPS = `
SELECT CASE o.type
    WHEN 'large object' THEN format('SELECT lo_unlink(%s)', d.objid)
    ELSE format('DROP %s IF EXISTS %s CASCADE',
      CASE o.type WHEN 'statistics object' THEN 'statistics' WHEN 'composite type' THEN 'type' ELSE o.type END, o.identity)
  END AS statement
FROM pg_shdepend d, pg_identify_object(d.classid, d.objid, 0) o
WHERE d.deptype = 'o' AND d.dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
  AND d.refobjid = (SELECT oid FROM pg_roles WHERE rolname = current_user)
  AND o.type NOT IN ('default acl', 'extension', 'user mapping') AND (o.type, o.identity) <> ('schema', 'public')
  AND coalesce(o.schema, '') NOT LIKE 'pg\\_temp\\_%'
  AND NOT EXISTS (SELECT FROM pg_depend p
    WHERE (p.classid, p.objid, p.objsubid) = (d.classid, d.objid, 0) AND p.deptype IN ('e', 'i'))`;

/** Any number that all imports agree on. */
const LOCK = 0x696d706f;

export const COUNT = `SELECT count(*) AS objects FROM (${DROPS}) drops \\gset\n\\echo 'fact\\tobjects\\t':objects\n`;

/** It looks at the database again, as that may have changed since the question was asked. */
export const opening = (replace: boolean): string => `
BEGIN;
SET client_min_messages = warning; SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0;
DO $$
DECLARE
  one text;
  drops text[] := ARRAY(${DROPS});
BEGIN
  IF NOT pg_try_advisory_xact_lock(${LOCK}) THEN
    RAISE 'another import into this database is under way'
      USING HINT = 'If it has lost its connection, end its session, whose application_name is croft-import.';
  END IF;
  IF cardinality(drops) > 0 AND NOT ${replace} THEN RAISE 'the database is no longer empty'; END IF;
  FOREACH one IN ARRAY drops LOOP EXECUTE one; END LOOP;
END $$`;

/** Sent only after the whole dump. Without it, the session's end rolls everything back. */
export const CLOSING = `
SET client_min_messages = error;
SELECT count(*) FILTER (WHERE relkind = 'r') AS tables,
  coalesce(sum(n_tup_ins) FILTER (WHERE relkind = 'r'), 0) AS rows
FROM pg_catalog.pg_stat_xact_user_tables JOIN pg_catalog.pg_class c ON c.oid = relid
WHERE NOT EXISTS (SELECT FROM pg_catalog.pg_depend
  WHERE (classid, objid, deptype) = ('pg_catalog.pg_class'::regclass, c.oid, 'e')) \\gset
ANALYZE;
COMMIT;
\\echo 'fact\\timported\\t':tables'\\t':rows
`;
