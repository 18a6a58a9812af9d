// Users' text arrives as it was given, or is refused, in each language that Croft writes.
import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { parse } from "yaml";
import { platformSchema } from "../../components/config/schema";
import { CroftError } from "../../components/core/errors";
import { parse as validate } from "../../components/core/schema/issues";
import { fromBase64, percentEncode } from "../../components/core/text";
import type { BucketValues } from "../../components/services/backup/plan";
import { pgbackrestConfig } from "../../components/services/postgresql/pgbackrest";
import type { DockerConfig } from "../../components/services/docker/schema";
import { dockerWorkload } from "../../components/services/docker/workload";
import { userData } from "../../components/hosts/base/user-data";
import { combine, type Workload } from "../../components/hosts/workload";
import { ensureRole } from "../../components/services/postgresql/roles";
import type { PostgresqlConfig } from "../../components/services/postgresql/schema";
import type { Query } from "../../components/services/postgresql/session";
import { configFile, postgresqlWorkload } from "../../components/services/postgresql/workload";
import { registry } from "../../components/services/registry";
import { OWN_SLOT } from "../../components/hosts/slot";
import { onServer } from "../support/workloads";

const options = { seed: 1, numRuns: 200 };
const special = fc.constantFrom(
  ..."'\"\\$`%#;:{}=&?/ \t\n\r",
  "$(id)",
  "${A}",
  "\\n",
  "--",
  "no",
  "\u2028",
  "\x85",
  "\x7f",
);
const text = fc
  .string({ unit: fc.oneof(special, fc.string({ unit: "binary", minLength: 1, maxLength: 1 })) })
  .map((it) => it.replaceAll("\0", ""));

const schema = platformSchema(registry([]));
function accepted(config: object) {
  const result = validate(schema, { name: "a", ...config });
  return result.ok ? result.value : undefined;
}
const postgresql = (rest: object) =>
  accepted({ services: [{ type: "postgresql", name: "db", ...rest }] })?.services[0] as PostgresqlConfig | undefined;

function fileText({ files }: Workload, ending: string): string {
  const content = files.find(({ path }) => path.endsWith(ending))?.content;
  if (content === undefined) throw new Error(`There is no ${ending}`);
  return typeof content === "string" ? content : content.render(content.values as never);
}

test("an EnvironmentFile gives back any value, by systemd's rules and by bash", () => {
  const values = fc.sample(text, options);
  const names = values.map((_, index) => `V${1000 + index}`);
  const config = postgresql({ environmentVars: Object.fromEntries(names.map((name, index) => [name, values[index]])) });
  const file = fileText(
    postgresqlWorkload(OWN_SLOT, config as PostgresqlConfig, { certificate: "", key: "" }, undefined),
    "/environment",
  );
  // systemd.exec(5): in double quotes, a backslash keeps one of "\`$, and is dropped together with a line end.
  const read = [...file.matchAll(/V\d+="((?:[^"\\]|\\[^])*)"\n/gy)].map(([, value]) =>
    value.replace(/\\(?:(["\\`$])|\n)/g, "$1"),
  );
  expect(read).toEqual(values);
  const input = `${file}printf '%s\\0' ${names.map((name) => `"$${name}"`).join(" ")}`;
  expect(execFileSync("bash", { input, encoding: "utf8" }).split("\0")).toEqual([...values, ""]);
});

test("postgresql.conf gives back any setting of one line, and no other is taken", () => {
  const property = fc.property(text, (value) => {
    const config = postgresql({ settings: { "my.setting": value } });
    expect(config === undefined).toBe(/[\r\n]/.test(value));
    if (!config) return;
    // The STRING token of PostgreSQL's guc-file.l. A backslash before a letter or digit would be an escape.
    const [, quoted] = /\nmy\.setting = '((?:[^'\\\n]|\\\\|'')*)'\n$/.exec(configFile(OWN_SLOT, config)) ?? [];
    expect(quoted.replace(/\\(\\)|'(')/g, "$1$2")).toBe(value);
  });
  fc.assert(property, options);
});

test("SQL holds any role's name as one identifier, and never its password", async () => {
  const property = fc.asyncProperty(text, text, async (name, password) => {
    const statements: string[] = [];
    const query: Query = async (sql, values) => (values ?? statements.push(sql), []);
    await ensureRole(query, name, "user", password);
    const names: string[] = [];
    const rest = statements
      .join("; ")
      .replace(/"((?:[^"]|"")*)"/g, (_, inner: string) => (names.push(inner.replaceAll('""', '"')), "ID"));
    expect(names).toEqual([name, name, name]);
    expect(rest).toMatch(
      /^CREATE ROLE ID; COMMENT ON ROLE ID IS '[\w :]+'; ALTER ROLE ID LOGIN PASSWORD 'SCRAM-SHA-256[\w$:+/=]+'$/,
    );
  });
  await fc.assert(property, { ...options, numRuns: 50 });
});

test("a value that is accepted is one word in Caddy's config, and no part of a unit", () => {
  const tail = fc.string({
    unit: fc.oneof(special, { arbitrary: fc.constantFrom(..."ab1.-_+~"), weight: 4 }),
    maxLength: 3,
  });
  const host = (domain: string, email: string, directory: string, value: string) => {
    const service = { type: "docker", name: "web", image: "a", endpoints: [{ containerPort: 1 }] };
    const services = [{ ...service, command: [value], environmentVars: { A: value } }];
    const config = accepted({ rootDomain: domain, hosts: { acme: { email, directory } }, services });
    return (
      config &&
      onServer(dockerWorkload(OWN_SLOT, config.services[0] as DockerConfig, "site", [{ name: domain }]), config.hosts)
    );
  };
  const clean = ["x.example", "x@x.example", "https://x.example/x"] as const;
  const plain = host(...clean, "x") as Workload;
  const property = fc.property(fc.nat(2), tail, text, (index, added, value) => {
    const given = clean.with(index, clean[index] + added) as [string, string, string];
    const workload = host(...given, value);
    fc.pre(workload !== undefined);
    // Caddy splits at spaces, and gives a meaning to quotes, braces, comments, commas and backslashes.
    expect(given[index]).not.toMatch(/[\s"`{}#,\\]/);
    const caddy = (host) => fileText(host, "Caddyfile") + fileText(host, "croft.caddy");
    const words = caddy(plain)
      .split(/\s+/)
      .map((word) => (word === clean[index] ? given[index] : word));
    expect(caddy(workload).split(/\s+/)).toEqual(words);
    for (const unit of ["croft-app.service", "croft-proxy.service"])
      expect(fileText(workload, unit)).toBe(fileText(plain, unit));
    expect(JSON.parse(fileText(workload, "container.json"))).toMatchObject({ Cmd: [value], Env: [`A=${value}`] });
  });
  fc.assert(property, { ...options, numRuns: 100 });
});

test("user data gives back any file, as YAML 1.1 that cloud-init's strict reader takes", () => {
  const keys = { clientKey: "k", bootstrapKey: { publicKey: "p", privateKey: "s" }, volumes: [] };
  const property = fc.property(text, (content) => {
    const data = userData(combine({ files: [{ path: "/a", content, bootstrap: true }] }), keys);
    const [file] = (parse(data, { version: "1.1" }) as { write_files: Record<string, string>[] }).write_files;
    expect(file.encoding === "b64" ? fromBase64(file.content) : file.content).toBe(content);
    // PyYAML refuses these unescaped, or takes them for line breaks.
    expect(data).not.toMatch(/[\x7f-\x9f\u2028\u2029\ufffe\uffff]/);
  });
  fc.assert(property, options);
});

test("pgBackRest's config holds a key on one line, or refuses it without repeating it", () => {
  const paths = { data: "d", local: "l", prefix: "p", ca: "c", spool: "s", sockets: "k" };
  const write = (secretKey: string) =>
    pgbackrestConfig(["s3"], { key: "k", s3: { host: "h", secretKey } as BucketValues, paths, queue: 1 });
  const lines = (config: string) =>
    config
      .split(/[\r\n]/)
      .map((line) => line.trimEnd())
      .filter(Boolean);
  const property = fc.property(text, (added) => {
    const key = `key${added}`;
    if (!/[\r\n]\s*\S/.test(key))
      expect(lines(write(key))).toEqual(lines(write("MARK")).map((line) => line.replace("MARK", () => key.trimEnd())));
    else
      expect(() => write(key)).toThrow(
        new CroftError(
          "pgBackRest's repo1-s3-key-secret must be one line.\n    fix: check the keys of the backups' bucket",
        ),
      );
  });
  fc.assert(property, options);
});

test("a URL gives back any text from each of its parts", () => {
  const property = fc.property(text, (value) => {
    const part = percentEncode(value);
    const url = new URL(`https://${part}:${part}@host/x${part}?q=${part}#${part}`);
    const parts = [url.username, url.password, url.pathname.slice(2), url.hash.slice(1)].map(decodeURIComponent);
    expect([url.host, url.searchParams.get("q"), ...parts]).toEqual(["host", ...Array<string>(5).fill(value)]);
  });
  fc.assert(property, options);
});
