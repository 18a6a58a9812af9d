-- A database with much of what makes a dump hard to load. psql's variables: `name`, and `tables`, how many plain ones to add.
CREATE DATABASE :"name" TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US';
ALTER DATABASE :"name" SET search_path = app, public, extensions, topology;
ALTER DATABASE :"name" SET TimeZone = 'Asia/Tokyo';
\connect :name
CREATE SCHEMA app AUTHORIZATION old_app;
CREATE SCHEMA extensions;
CREATE EXTENSION postgis SCHEMA public;
CREATE EXTENSION postgis_topology;
CREATE EXTENSION vector SCHEMA extensions;
CREATE EXTENSION citext SCHEMA app;
INSERT INTO spatial_ref_sys VALUES (990002, 'mine', 1, '', '+proj=longlat +datum=WGS84');

CREATE TABLE people (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text, mail citext, home int, team text);
CREATE TABLE places (id serial PRIMARY KEY, keeper int REFERENCES people, at geometry(Point, 990002), e vector(3));
ALTER TABLE people ADD CONSTRAINT home FOREIGN KEY (home) REFERENCES places;
COMMENT ON CONSTRAINT home ON people IS 'It''s a circle';
CREATE INDEX ON places USING gist (at);
CREATE INDEX ON places USING hnsw (e vector_l2_ops);
CREATE TABLE visits (at timestamptz, place int REFERENCES places, note text) PARTITION BY RANGE (at);
CREATE TABLE visits_all PARTITION OF visits DEFAULT;
INSERT INTO people (name, team) VALUES ('Zoë', 'a'), ('Émile', 'b'), ('adam', 'b'), ('Bea', 'a');
INSERT INTO places (keeper, at, e) SELECT n, ST_Point(n, n, 990002), ARRAY[n, 1, 5 - n] FROM generate_series(1, 4) n;
UPDATE people SET home = id;
INSERT INTO visits VALUES ('2024-01-01 20:00+00', 1, E'two\r\nlines\n');
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  NEW.note = 'stamped';
  RETURN NEW;
END $$;
CREATE TRIGGER stamp BEFORE INSERT ON visits FOR EACH ROW EXECUTE FUNCTION stamp();

SELECT CreateTopology('roads', 990002);
CREATE TABLE streets (id int);
SELECT AddTopoGeometryColumn('roads', 'app', 'streets', 'shape', 'LINE');
INSERT INTO streets VALUES (1, toTopoGeom('SRID=990002;LINESTRING(0 0, 1 1)', 'roads', 1));

ALTER TABLE people ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY own_team ON people USING (team = current_setting('app.team', true));
CREATE MATERIALIZED VIEW teams AS SELECT team, count(*) FROM people GROUP BY team;
CREATE MATERIALIZED VIEW days AS SELECT at::date AS day FROM visits;
SELECT lo_from_bytea(7001, 'large');
ALTER TABLE places OWNER TO old_app;
GRANT SELECT ON ALL TABLES IN SCHEMA app TO old_app;

SELECT format('CREATE TABLE public.t%s (id serial PRIMARY KEY, s text); INSERT INTO public.t%1$s (s) VALUES (%1$s)', n)
FROM generate_series(1, :tables) n \gexec
