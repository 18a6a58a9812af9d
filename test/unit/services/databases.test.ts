import fc from "fast-check";
import { formatProblem } from "../../../components/core/errors";
import { externalVariables } from "../../../components/services/databases/external-variables";
import type { ClusterProps } from "../../../components/services/postgresql/props";
import { cluster } from "../../../components/services/postgresql/providers";
import { mistakes } from "../../support/files";

const CA = JSON.stringify("-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n");
const problems = (text: string) => mistakes(`name: acme\n${text}\n`).map(formatProblem);

describe("externalDatabases", () => {
  const config = (keys: string, link = "crm") =>
    `externalDatabases: [{ name: crm, ${keys} }]\nservices: [{ type: docker, name: web, image: "a:1", links: [${link}] }]`;

  test.each([
    'url: "postgres://u:hush@db.example/crm?sslmode=require&options=-c%20a"',
    'url: "${secret:crm}"',
    `url: "postgresql://u@[2001:db8::1]:6432/crm?sslrootcert=/a", password: hush, ca: ${CA}`,
    "host: db.example, port: 25060, database: crm, user: u, password: hush, sslmode: verify-ca",
  ])("accepts %s", (keys) => expect(problems(config(keys))).toEqual([]));

  test.each([
    ["sslmode: require", /needs one of: url, host/],
    ['url: "mysql://u:hush@h/d"', /url: must be a PostgreSQL URL/],
    ['url: "postgres://u:hush#@h/d"', /percent-encoded/],
    ['url: "postgres://u:hush%@h/d"', /percent-encoded/],
    ['url: "postgres://u:hush@a,b/d"', /one host/],
    ['url: "postgres://u:hush@h"', /names no database/],
    ['url: "postgres://u@h/d"', /has no password/],
    ['url: "postgres://u:hush@h/d", password: hush', /password: cannot be used together/],
    ['url: "postgres://u:hush@h/d", user: v', /user: cannot be used together with "url"/],
    ['url: "postgres://u:hush@h/d?sslmode=on"', /sslmode that libpq does not know/],
    ['url: "postgres://u:hush@h/d?sslrootcert=ca.pem"', /give the certificate as "ca"/],
    [`url: "postgres://u:hush@h/d?sslmode=disable", ca: ${CA}`, /ca: has no effect/],
    ["host: h, database: d, user: u", /password: is required/],
    ['host: "h:5432", database: d, user: u, password: hush', /no scheme or port/],
  ])("refuses %s, and does not repeat the password", (keys, words) => {
    const found = problems(config(keys));
    expect(found).toEqual([expect.stringMatching(words)]);
    expect(found[0]).not.toContain("hush");
  });

  test("a link has no rights to choose", () => {
    const found = problems(config('url: "${secret:crm}"', "{ to: crm, access: read }"));
    expect(found).toEqual([expect.stringContaining("only on a database of a postgresql service")]);
  });

  test("parts and the URL that they make give the same variables", () => {
    const text = fc.string({ minLength: 1, unit: "grapheme" });
    const database = text.filter((name) => !/^\.\.?$/.test(name));
    const parts = fc.record({ host: fc.constantFrom("db.example", "::1"), user: text, password: text, database });
    const property = fc.property(parts, (given) => {
      const variables = externalVariables(given, "/ca.crt");
      expect(variables).toMatchObject({ DATABASE_PASSWORD: given.password, DATABASE_SSLMODE: "verify-full" });
      expect(externalVariables({ url: variables.DATABASE_URL }, "/ca.crt")).toEqual(variables);
    });
    fc.assert(property, { seed: 1 });
  });

  test.each([
    ["", "sslmode=verify-full&sslrootcert=/etc/ssl/certs/ca-certificates.crt"],
    ["?options=-c%20a&sslmode=require", "sslmode=require&options=-c%20a"],
  ])("with no CA, the parameters %j become %j", (given, wanted) => {
    const { DATABASE_URL } = externalVariables({ url: `postgres://u:p@h/d${given}` }, undefined);
    expect(DATABASE_URL).toBe(`postgresql://u:p@h:5432/d?${wanted}`);
  });
});

describe("databaseSecrets", () => {
  const config = (keys: string) => `namespace: acme
services:
  - { type: postgresql, name: db, allowFrom: [10.0.5.0/24], databases: [{ name: shop, users: [{ name: bi }] }, { name: wiki }] }
  - { type: postgresql, name: closed, databases: [{ name: crm }] }
secrets: [{ name: taken, keys: [a] }]
databaseSecrets: [{ ${keys} }]`;

  test.each(["database: wiki", "user: bi", "database: shop, user: shop, caFile: /a/ca.pem"])("accepts %s", (keys) =>
    expect(problems(config(`name: a, service: db, ${keys}`))).toEqual([]),
  );

  test.each([
    ["name: a, service: bd", /no postgresql service named "bd"/],
    ["name: a, service: db", /several databases.*shop, wiki/s],
    ["name: a, service: db, database: shpo", /did you mean "shop"/],
    ["name: a, service: db, database: wiki, user: bi", /no user named "bi"/],
    ["name: a, service: closed", /does not allow connections from pods.*allowFrom/s],
    ["name: taken, service: db, user: bi", /generated secret too/],
    ['name: a, service: db, user: bi, caFile: "/a/b&c"', /absolute path/],
  ])("refuses %s", (keys, words) => expect(problems(config(keys))).toEqual([expect.stringMatching(words)]));

  test("needs a namespace", () => {
    const found = problems(config("name: a, service: db, user: bi").replace("namespace: acme\n", ""));
    expect(found).toEqual([expect.stringContaining("needs a Kubernetes namespace")]);
  });
});

describe("a major upgrade", () => {
  test.each([
    ["upgradeFrom: 17", /must be lower than majorVersion/],
    ["majorVersion: 18, upgradeFrom: 17, packages: [postgresql-17-pgvector]", /write postgresql-18-pgvector/],
  ])("refuses %s", (keys, words) => {
    expect(problems(`services: [{ type: postgresql, name: db, ${keys} }]`)).toEqual([expect.stringMatching(words)]);
  });

  test("passes the preview only where upgradeFrom names the data's version", async () => {
    const olds = { server: "db-0", serverId: "1", majorVersion: 16 } as ClusterProps;
    const diff = (change: Partial<ClusterProps>) => cluster.diff?.("", olds, { ...olds, ...change });
    expect(await diff({ majorVersion: 18, upgradeFrom: 16 })).toMatchObject({ changes: true });
    await expect(diff({ majorVersion: 18, upgradeFrom: 17 })).rejects.toThrow("set upgradeFrom: 16");
    await expect(diff({ majorVersion: 15, upgradeFrom: 14 })).rejects.toThrow("cannot be downgraded");
  });
});
