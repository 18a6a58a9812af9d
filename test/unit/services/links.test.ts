import * as pulumi from "@pulumi/pulumi";
import { loadConfig } from "../../../components/config/load";
import { formatProblem } from "../../../components/core/errors";
import { Platform, type PlatformArgs } from "../../../components/platform";
import { S3Bucket } from "../../../components/s3/bucket";
import { DockerService } from "../../../components/services/docker/service";
import { GarageService } from "../../../components/services/garage/service";
import { HostGroup } from "../../../components/hosts/group";
import { databaseUrl } from "../../../components/services/links/variables";
import { privateAddresses } from "../../../components/hosts/placement";
import { PostgresqlService } from "../../../components/services/postgresql/service";
import { eventually } from "../../support/exec";
import { load, mistakes } from "../../support/files";
import { fixture, sample, testWithSamples } from "../../support/samples";

const CA = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";

/** A config whose first service, on line 4, has these keys. */
const config = (keys: string) => `name: acme
rootDomain: acme.example
services:
  - { type: docker, name: web, image: "web:1", ${keys} }
  - { type: docker, name: api, image: "api:1", endpoints: [{ containerPort: 80 }] }
  - { type: docker, name: worker, image: "worker:1" }
  - { type: postgresql, name: db, databases: [{ name: my-shop }] }
  - { type: postgresql, name: more, databases: [{ name: crm }, { name: wiki }] }
  - { type: s3, name: store, buckets: [{ name: uploads }, { name: wiki }] }
s3:
  connections: [{ name: main, host: s3.example, tls: { ca: ${JSON.stringify(CA)} } }]
  buckets: [{ name: logs, connection: main }, { name: uploads, connection: store }]
secrets:
  - { name: api, keys: [token, path, { name: inner, hidden: true }] }
`;

describe("names in a config", () => {
  test.each([
    "links: [db, crm, more/wiki, store/wiki, logs]",
    'links: ["secret:api", "service:api", "bucket:uploads", store/uploads, "database:wiki"]',
    "links: [{ to: db, plain: false }], environmentVars: { DATABASE_URL: mine }",
    "allowFrom: [10.0.5.7, 10.0.0.0/8, 172.31.0.0/16, 192.168.1.128/25]",
  ])("accepts %s", (keys) => expect(mistakes(config(keys))).toEqual([]));

  test.each([
    ["links: [my-shpo]", /links\[0\]: there is no .* \(known: .*db\/my-shop.*logs/],
    ["links: [db/myshop]", /did you mean "db\/my-shop"/],
    ["links: [wiki]", /ambiguous \(it may mean: database:more\/wiki, bucket:store\/wiki\)/],
    ["links: [db, api]", /links\[1\]: "api" is ambiguous \(it may mean: service:api, secret:api\)/],
    ["links: [{ to: uploads }]", /links\[0\].to: "uploads" is ambiguous/],
    ["links: [web]", /cannot link to itself/],
    ["links: [worker]", /offers nothing/],
    ["links: [db, my-shop]", /database:db\/my-shop is linked already/],
    ["links: [db], environmentVars: { DATABASE_URL: x }", /sets DATABASE_URL, and so does environmentVars.*plain/s],
    ["links: [db, { to: crm, prefix: DB }]", /sets DB_DATABASE_URL, and so does the link to .*another prefix/s],
    ["links: [{ to: db, plain: true }, { to: crm, plain: true }]", /sets DATABASE_URL/],
    ["links: [{ to: logs, access: read }]", /links\[0\].access: has an effect only/],
    ...["0.0.0.0/0", "8.8.8.8", "10.0.0.1/24", "10.0.0.0/7", "172.32.0.0/16", "10.0.0.1 accept"].map(
      (range): [string, RegExp] => [`allowFrom: ["${range}"]`, /must be a private IPv4/],
    ),
  ])("refuses %s", (keys, words) => {
    const found = mistakes(config(keys));
    expect(found.map(formatProblem)).toEqual([expect.stringMatching(words)]);
    expect(found[0]?.line).toBe(4);
  });

  test("refuses a circle", () => {
    const text = config('links: ["service:api"], endpoints: [{ containerPort: 80 }]');
    const found = mistakes(text.replace('"api:1",', '"api:1", links: [web],'));
    expect(found.map(({ line, message }) => [line, message])).toEqual([
      [4, expect.stringContaining('"api" links back to "web"')],
      [5, expect.stringContaining('"web" links back to "api"')],
    ]);
  });

  test("a file in Solidblocks' spelling validates unchanged", () => {
    expect(loadConfig(fixture("solidblocks.yaml"), { variables: { HOME: "/home/x" } })).toMatchObject({
      environmentVars: { REGION: "north" },
      services: [
        { links: ["records"], endpoints: [{ containerPort: 3000 }], environmentVars: { CACHE: "/home/x/cache" } },
        { databases: [{ name: "book-loans" }] },
      ],
    });
  });

  testWithSamples("Solidblocks' samples validate unchanged", () => {
    for (const name of ["quickstart.yaml", "cloud1.yaml"]) {
      const { services } = loadConfig(sample("solidblocks", name), { variables: { HOME: "/home/x" } });
      expect(services).toMatchObject([{ databases: [{ name: "hello-world" }] }, { links: ["database1"] }]);
    }
  });

  test.each([
    ["services", "github_runner, name: ci, scale: 2"],
    ["providers", "github, github_url: x"],
    ["providers", "protonpass"],
  ])("a type of Solidblocks' %s that Croft lacks is refused by name: %s", (section, entry) => {
    expect(mistakes(`name: acme\n${section}: [{ type: ${entry} }]`).map(formatProblem)).toEqual([
      expect.stringContaining(`"${entry.split(",")[0]}" is a Solidblocks type that Croft does not have\n    fix: `),
    ]);
  });
});

test("a database's URL keeps any password whole", () => {
  const password = "p@ss:/?#%&' é";
  const url = new URL(databaseUrl({ user: "u", password, host: "10.0.1.1", port: "5432", name: "a-b", caFile: "/ca" }));
  expect([decodeURIComponent(url.password), url.host, url.pathname]).toEqual([password, "10.0.1.1:5432", "/a-b"]);
});

describe("what is declared", () => {
  type Inputs = Record<string, unknown> & { files: Record<string, { content: string }> };
  let declared: Record<string, Inputs>;
  const reveal = (_: string, value: { value?: unknown } | null) =>
    value && typeof value === "object" && pulumi.runtime.specialSigKey in value ? value.value : value;

  beforeEach(async () => {
    declared = {};
    const state = { publicKeyOpenssh: "public", privateKeyOpenssh: "private", linuxDevice: "/dev/x", ipAddress: "::" };
    const keys = { result: "text", privateKeyPem: "key", privateKeyPemPkcs8: "key", certPem: "certificate" };
    await pulumi.runtime.setMocks(
      {
        call: ({ inputs }) => inputs,
        newResource({ type, name, inputs }) {
          declared[`${type.split(":").at(-1)} ${name}`] = JSON.parse(JSON.stringify(inputs), reveal) as Inputs;
          return { id: String(Object.keys(declared).length), state: { ...inputs, ...state, ...keys } };
        },
      },
      "acme",
      "prod",
      false,
      "organization",
    );
  });
  afterEach(() => pulumi.runtime.waitForRPCs());

  async function container(service: DockerService, name: string) {
    await new Promise((done) => service.nodes.hosts[0]?.release.urn.apply(done));
    const { files } = declared[`HostRelease ${name}-0-release`] as Inputs;
    const spec = JSON.parse(files["/etc/croft/container.json"]?.content ?? "") as { Env: string[]; HostConfig: object };
    const env = Object.fromEntries(spec.Env.map((pair) => pair.split(/=(.*)/s, 2))) as Record<string, string>;
    return { env, files, ...spec };
  }

  test("several links of a kind have prefixed names, and a lone one plain names too", async () => {
    const text = config('instances: 2, links: [db, more, logs, "secret:api", "service:api"]');
    const platform = new Platform("p", load(text, { environment: "prod" }) as PlatformArgs);
    const { env, files, HostConfig } = await container(platform.services.web as DockerService, "p-web");
    const [api] = privateAddresses({ name: "api" });
    expect(env).toMatchObject({
      DB_DATABASE_NAME: "my-shop",
      MORE_CRM_DATABASE_USER: "web.crm",
      MORE_WIKI_DATABASE_HOST: privateAddresses({ name: "more" })[0],
      BUCKET_NAME: "acme-prod-logs",
      LOGS_AWS_ENDPOINT_URL: "https://s3.example",
      SERVICE_URL: `http://${api}:8000`,
      API_SERVICE_PUBLIC_URL: "https://api.prod.acme.example",
    });
    const names = Object.keys(env).filter((name) => /^DATABASE|TOKEN|(^|API_)PATH|INNER/.test(name));
    expect(names).toEqual(["API_PATH", "API_TOKEN", "TOKEN"]);
    const caFile = env.AWS_CA_BUNDLE ?? "";
    expect(files[caFile]?.content).toBe(CA);
    expect(HostConfig).toMatchObject({
      Mounts: expect.arrayContaining([{ Type: "bind", Source: caFile, Target: caFile, ReadOnly: true }]),
    });
    const sources = privateAddresses({ name: "web", instances: 2 });
    expect(declared["HostGrant p-web-link-api-0"]).toMatchObject({ server: "acme-prod-api-0", port: 8000, sources });
  });

  test("old keys are revoked after each instance's release, also that of a service which waits for the whole store", async () => {
    const group = new HostGroup("hosts", { rootDomain: "acme.example" });
    const store = new GarageService("store", { group, buckets: [{ name: "uploads" }] });
    const args = { group, image: "web:1", instances: 2, links: [store.bucket("uploads")] };
    new DockerService("web", args, { dependsOn: [store] });
    const revokers = ["GarageOldKeys store-connection-old", "GarageOldKeys web-link-store.uploads-old"];
    await eventually(() => revokers.every((name) => name in declared), 20);
    const order = Object.keys(declared).filter((name) => /OldKeys|HostRelease web/.test(name));
    expect(order.slice(0, 2)).toEqual(["HostRelease web-0-release", "HostRelease web-1-release"]);
  });

  test("a program links by object, with the same rules", async () => {
    const group = new HostGroup("hosts", { rootDomain: "acme.example" });
    const db = new PostgresqlService("db", { group, databases: [{ name: "shop" }], backupFullRetentionDays: 7 });
    const store = new GarageService("store", { group, buckets: [{ name: "uploads" }] });
    const extra = new S3Bucket("extra", { connection: store.connection });
    const links = [{ to: db, access: "read" as const }, store.bucket("uploads"), { to: extra, plain: false }];
    const { env } = await container(new DockerService("web", { group, image: "web:1", links }), "web");
    expect(env).toMatchObject({ DB_DATABASE_NAME: "shop", BUCKET_NAME: "uploads", EXTRA_AWS_REGION: "garage" });
    expect(env).toHaveProperty("STORE_UPLOADS_AWS_ACCESS_KEY_ID");
    expect(declared["PostgresqlUser web-link-db.shop"]).toMatchObject({ admin: false, read: true, write: false });
    expect(declared["Volume db-0-backup"]).toMatchObject({ size: 7 * 16 });

    const service = (name: string, args: object) => () => new DockerService(name, { image: "web:1", ...args });
    expect(service("a", { links: [db] })).toThrow("give both services the same group");
    expect(service("b", { group, links: ["db"] })).toThrow("names work only in a config");
    expect(service("c", { group, links: [db], environmentVars: { DATABASE_URL: "x" } })).toThrow("sets DATABASE_URL");
    expect(() => db.database("shpo")).toThrow('did you mean "shop"');
    expect(() => new GarageService("alone")).toThrow("needs a rootDomain");
  });

  test("a bucket on a service whose host is only rendered is described, and not created", async () => {
    const text = `${config('links: ["bucket:uploads"]')}hosts: { renderTo: hosts }`;
    const platform = new Platform("p", load(text, { environment: "prod" }) as PlatformArgs);
    const { env } = await container(platform.services.web as DockerService, "p-web");
    expect(env.AWS_ENDPOINT_URL).toBe("https://s3.acme-prod-store-0.acme.example");
    expect(declared["Bucket p-uploads-bucket"]).toMatchObject({ reference: true });
    expect(declared["Bucket p-logs-bucket"]).not.toHaveProperty("reference");
  });
});
