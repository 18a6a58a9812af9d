-- A database as a team might bring it: with roles of its own, and text that looks like what an import leaves out.
CREATE ROLE legacy_app;
CREATE ROLE "Legacy BI";
CREATE DATABASE legacy OWNER legacy_app;
\connect legacy
CREATE EXTENSION pgcrypto;
CREATE EXTENSION dblink;
SET ROLE legacy_app;
CREATE SCHEMA audit;
CREATE TYPE state AS ENUM ('new', 'paid');
CREATE TYPE pair AS (a int, b int);
CREATE TYPE span AS RANGE (subtype = float8);
CREATE DOMAIN cents AS int CHECK (VALUE >= 0);
CREATE TABLE customers (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text);
CREATE TABLE orders (id serial PRIMARY KEY, customer int REFERENCES customers, state state, total cents, note text);
CREATE TABLE audit.events (at date, what text) PARTITION BY RANGE (at);
CREATE TABLE audit.events_all PARTITION OF audit.events DEFAULT;
CREATE TABLE "Empty; it's" (id int);
CREATE STATISTICS spread ON customer, state FROM orders;
CREATE VIEW paid AS SELECT * FROM orders WHERE state = 'paid';
CREATE MATERIALIZED VIEW totals AS SELECT sum(total) FROM orders;
CREATE FUNCTION twice(n int) RETURNS int BEGIN ATOMIC SELECT 1; SELECT CASE WHEN n > 0 THEN 2 * n END; END;
CREATE FUNCTION guarded() RETURNS text LANGUAGE sql SECURITY DEFINER AS $body$ SELECT $$
GRANT ALL ON orders TO kept;
COMMIT;
$$ $body$;
REVOKE ALL ON FUNCTION guarded FROM PUBLIC;
INSERT INTO customers (name) SELECT 'Zoë ' || n FROM generate_series(1, 500) n;
INSERT INTO orders (customer, state, total, note)
  SELECT 1 + n % 500, 'paid', n, repeat(md5(n::text), 4) FROM generate_series(1, 50000) n;
INSERT INTO audit.events VALUES ('2020-01-01', E'ALTER TABLE x OWNER TO y;\n\\.\n\\! id'), (NULL, 'it''s');
SELECT lo_from_bytea(4242, 'large');
GRANT SELECT ON ALL TABLES IN SCHEMA public TO "Legacy BI";
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO "Legacy BI";
