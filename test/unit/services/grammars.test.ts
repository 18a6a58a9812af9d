// Values that a program on the host reads are held to that program's grammar before anything is deployed.
import { execFileSync, spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { formatProblem } from "../../../components/core/errors";
import { mistakes, writeConfig } from "../../support/files";

const web = { type: "docker", name: "web", image: "shop:1", endpoints: [{ containerPort: 80 }] };
const said = (config: object) => mistakes(JSON.stringify({ name: "acme", ...config })).map(formatProblem);
const ofWeb = (keys: object) => said({ services: [{ ...web, ...keys }] });
const once = (...words: string[]) => [expect.stringMatching(new RegExp(words.join(".*"), "s"))];

describe("SSH keys", () => {
  const folder = path.dirname(writeConfig(""));
  function newKey(name: string, ...options: string[]): { pub: string; key: string } {
    const file = path.join(folder, name);
    execFileSync("ssh-keygen", ["-q", "-N", "", "-C", "a comment", "-f", file, ...options]);
    return { pub: fs.readFileSync(`${file}.pub`, "utf8"), key: fs.readFileSync(file, "utf8") };
  }
  const ed25519 = newKey("ed25519", "-t", "ed25519");
  const others = [["rsa", "1024"], ...["256", "384", "521"].map((bits) => ["ecdsa", bits])].map(([type, bits]) =>
    newKey(type + bits, "-t", type, "-b", bits),
  );
  const dataOf = (line: string) => Buffer.from(line.split(" ")[1], "base64");
  const field = (bytes: Buffer | string) => Buffer.concat([Buffer.from([0, 0, 0, bytes.length]), Buffer.from(bytes)]);
  const lineOf = (type: string, ...fields: (Buffer | string)[]) =>
    `${type} ${Buffer.concat([type, ...fields].map(field)).toString("base64")}`;
  const ofKey = (line: string) => said({ hosts: { authorizedKeys: [line] } });

  test("a public key is accepted exactly where ssh-keygen reads it", () => {
    const whole = [
      ...[ed25519, ...others].map(({ pub }) => pub),
      lineOf("sk-ssh-ed25519@openssh.com", dataOf(ed25519.pub).subarray(-32), "ssh:"),
      lineOf("sk-ecdsa-sha2-nistp256@openssh.com", "nistp256", dataOf(others[1].pub).subarray(-65), "ssh:"),
    ];
    const spoilt = whole.flatMap((line) => {
      const [type, base64] = line.split(" ");
      const flipped = (at: number) => Buffer.from(dataOf(line).map((byte, index) => (index === at ? byte ^ 1 : byte)));
      return [
        ...[1, 4, 24].map((lost) => `${type} ${base64.slice(0, -lost)}`),
        ...[3, 8, 45].map((at) => `${type} ${flipped(at).toString("base64")}`),
        `${type} ${base64.slice(0, 40)} ${base64.slice(40)}`,
        `${type} ${Buffer.concat([dataOf(line), field("x")]).toString("base64")}`,
        `${type === "ssh-rsa" ? "ssh-ed25519" : "ssh-rsa"} ${base64}`,
      ];
    });
    const lines = [...whole, ...spoilt, lineOf("ssh-rsa", "\x01\0\x01", Buffer.alloc(96, 0x55)), "ssh-ed25519 AAAA"];
    const reads = (input: string) => spawnSync("ssh-keygen", ["-l", "-f", "-"], { input }).status === 0;
    expect(lines.map((line) => [line, ofKey(line).length === 0])).toEqual(lines.map((line) => [line, reads(line)]));
    expect(whole.flatMap(ofKey)).toEqual([]);
  });

  test("the message says what was given instead, and repeats no private key", () => {
    expect(ofKey(ed25519.pub.slice(0, 60))).toEqual(once("truncated"));
    expect(ofKey(lineOf("ssh-dss", "p", "q", "g", "y"))).toEqual(once("not a DSA key"));
    expect(ofKey(lineOf("ssh-ed25519-cert-v01@openssh.com", "x"))).toEqual(once("not a certificate"));
    for (const line of [`from="192.0.2.0/24" ${ed25519.pub}`, `\t${ed25519.pub}`, ed25519.pub.replace(" ", "\u00a0")])
      expect(ofKey(line)).toEqual(once("remove any options or spaces"));
    expect(ofKey(ed25519.key)).toEqual(once("got text,", "not a private key"));
  });

  test("a jump host's private key must be one that needs no passphrase", () => {
    const ofJump = (privateKey: string) =>
      said({ hosts: { jumpHost: { host: "jump.example", user: "ci", hostKey: ed25519.pub, privateKey } } });
    expect([ed25519, ...others].flatMap(({ key }) => ofJump(key))).toEqual([]);
    const locked = newKey("locked", "-t", "ed25519", "-a", "1", "-N", "passphrase").key;
    for (const text of [locked, ed25519.pub, "~/.ssh/id_ed25519", ed25519.key.replaceAll("\n", " ")]) {
      expect(ofJump(text)).toEqual(once("got text, but must be a private key"));
    }
  });
});

describe("images", () => {
  const digest = `sha256:${"0".repeat(64)}`;
  test.each([
    "a__b/c--d.e_f",
    "Registry/app",
    "[2001:db8::1]:5000/app:1",
    "[2001:db8::a]/app",
    "localhost:5000",
    `app@${digest}`,
    `r.example/${"a".repeat(255)}`,
  ])("%s is accepted", (image) => expect(ofWeb({ image })).toEqual([]));

  test.each([
    ...["shop/", "team//shop", "shop-:1", "a..b", "a___b", "a._b", "team/-shop"].map((image) => [
      image,
      "a repository of",
    ]),
    ...["r-.example/a", "r..example/a", "r.example:70000/a", "my_host.example/a"].map((image) => [image, "a registry"]),
    ["shop:", "a tag"],
    ["shop:feature/login", "no slash in its tag"],
    [`shop:${digest}`, "an @ before"],
    ["shop:1.4+build", "a tag"],
    ["shop@sha256:abc", "a digest"],
    ["https://r.example/shop", "no scheme"],
    ["shop:1\n", "line break"],
    ["0".repeat(64), "an image's id"],
    [`r.example/${"a".repeat(256)}`, "at most 255"],
  ])("%j is refused", (image, words) => expect(ofWeb({ image })).toEqual(once("must be an image reference", words)));
});

describe("domains", () => {
  const places: Record<string, (name: string) => string[]> = {
    domains: (name) => ofWeb({ domains: [name] }),
    "a domain's name": (name) => ofWeb({ domains: [{ name }] }),
    "a domain's zone": (zone) => ofWeb({ domains: [{ name: `www.xn--bcher-kva.example`, zone }] }),
    rootDomain: (rootDomain) => said({ rootDomain }),
    publicAccessDomains: (name) => {
      const buckets = [{ name: "site", publicAccess: true, publicAccessDomains: [name] }];
      return said({ rootDomain: "acme.example", services: [{ type: "s3", name: "store", buckets }] });
    },
  };

  test.each(Object.keys(places))("each mistake in %s gets its own message", (place) => {
    const cases = [
      ["*.shop.example", "wildcards are not supported"],
      ["bücher.example", "write xn--bcher-kva.example"],
      ["Shop.example", "write shop.example"],
      ["shop.example.", "write shop.example"],
      ["https://shop.example", "no scheme"],
      ["my_shop.example", "no underscore"],
      [`${"a".repeat(64)}.example`, "at most 63"],
      ["xn--a.example", "Punycode"],
      ["192.0.2.7", "public domain name"],
      ["localhost", "public domain name"],
    ];
    expect(cases.map(([name]) => places[place](name))).toEqual(cases.map(([, words]) => once(words)));
  });

  test("the ASCII form is accepted", () => {
    expect(ofWeb({ domains: ["xn--bcher-kva.example", `${"a".repeat(63)}.xn--p1ai`, "1.example"] })).toEqual([]);
  });

  test("a server's name under the root domain must fit", () => {
    const rootDomain = `${`${"a".repeat(58)}.`.repeat(4)}example`;
    expect(said({ rootDomain })).toEqual([]);
    expect(said({ rootDomain, services: [web] })).toEqual(once("the DNS allows 253"));
  });

  test("a certificate may be for a wildcard, in its ASCII form", () => {
    const ofName = (name: string) => said({ secrets: [{ name: "s", type: "kubernetes.io/tls", dnsNames: [name] }] });
    expect(["*.shop.example", "db", "my_db.Shop.svc"].flatMap(ofName)).toEqual([]);
    expect(ofName("*.bücher.example")).toEqual(once("write \\*.xn--bcher-kva.example"));
    expect(ofName("a..example")).toEqual(once("single dots"));
  });
});

const acme = (keys: object) => ({ hosts: { acme: keys } });
const file = (keys: object) => ({ path: "/etc/agent/a.conf", content: "", ...keys });
const extras = (keys: object) => ({ hosts: { extras: keys } });
const settings = (given: object) => ({ services: [{ type: "postgresql", name: "db", settings: given }] });
const database = (keys: object, majorVersion = 17) => ({
  services: [{ type: "postgresql", name: "db", majorVersion, databases: [{ name: "shop", ...keys }] }],
});
const external = (host: string) => ({
  externalDatabases: [{ name: "crm", host, database: "a", user: "a", password: "a" }],
});

test.each<[object, string]>([
  [acme({ email: "a..b@acme.example" }), "email address"],
  [acme({ email: "ops@acme..example" }), "single dots"],
  [acme({ email: "ops@bücher.example" }), "write xn--bcher-kva.example after the @"],
  [acme({ email: "root@localhost" }), "needs a public domain"],
  [acme({ directory: "https://ca.example:99999/dir" }), "https URL"],
  [acme({ directory: "https://ca.example/%zz" }), "https URL"],
  [{ hosts: { backup: { heartbeatUrl: "https://monitor.example:port/" } } }, "http or https URL"],
  [external("db..example"), "single dots"],
  [external("192.0.2.300"), "only an IP address"],
  [extras({ files: [file({ secret: true, group: "g".repeat(33) })] }), "at most 32"],
  [extras({ files: [file({ path: "/etc/agent" }), file({})] }), "the folder of another file"],
  [{ services: [{ ...web, dataPath: "/proc/data" }] }, "/proc"],
  [settings({ shared_buffers: "1G" }), "B, kB, MB, GB, TB"],
  [settings({ work_mem: "64mb" }), "B, kB, MB, GB, TB"],
  [settings({ statement_timeout: "5m" }), "us, ms, s, min, h, d"],
  [settings({ timezone: "Europe/Munich" }), "must be a time zone"],
  [database({ locale: "de_DE.UTF-8" }), "write it like de-DE"],
  [database({ locale: "german" }), "a language tag that ICU knows"],
  [database({ locale: "de-DE" }, 14), "PostgreSQL 15 or later"],
  [database({ extensions: ["PostGIS"] }), "must be an extension's name"],
  [database({ extensions: [{ name: "vector" }] }), "schema"],
  [database({ extensions: [{ name: "vector", schema: "pg_temp" }] }), "not one that PostgreSQL reserves"],
  [database({ extensions: ["vector", { name: "vector", schema: "a" }] }), "listed twice"],
])("%j is refused", (config, words) => expect(said(config)).toEqual(once(words)));

test("a variable that no process could be started with is refused", () => {
  expect(ofWeb({ env: { A: "x".repeat(131_000) } })).toEqual([]);
  expect(ofWeb({ env: { A: "ü".repeat(65_536) } })).toEqual(once("128 KiB"));
});

test.each([
  acme({ email: "o'brien+web@Acme.example" }),
  acme({ email: "root@localhost", directory: "https://[2001:db8::1]:14000/dir" }),
  { hosts: { backup: { heartbeatUrl: "https://monitor.example/ping/{server}" } } },
  ...["db_1", "db.example.", "2001:db8::1"].map(external),
  extras({ packages: ["g++"], files: [file({ secret: true, group: "Debian-snmp" })] }),
  settings({
    shared_buffers: "1.5 GB",
    work_mem: 4096,
    lock_timeout: "5min",
    "ext.cache_size": "1G",
    cluster_name: "5g",
  }),
  ...["de-DE", "sv", "und", "en-US-u-kn-true"].map((locale) => database({ locale })),
  database({ extensions: ["uuid-ossp", { name: "vector", schema: "extensions" }] }),
  ...["europe/berlin", "CET", "UTC+3", "<+03>-3"].map((timezone) => settings({ timezone })),
])("%j is accepted", (config) => expect(said(config)).toEqual([]));
