import { parseTime } from "../../../cli/hosts/backup";
import { withLastingBuckets } from "../../../components/config/schema";
import { formatProblem } from "../../../components/core/errors";
import { bucketUrl, planBackups } from "../../../components/services/backup/plan";
import { pgbackrestConfig } from "../../../components/services/postgresql/pgbackrest";
import { awsConnection, backupAwsS3 } from "../../../components/services/providers/backup-aws-s3";
import { load, mistakes } from "../../support/files";

const KEYS = "credentials: { accessKey: a, secretKey: b }";
const config = (bucket: string, { providers = "", service = "" } = {}) => `name: acme
rootDomain: acme.example
providers: [{ type: backup_s3, bucket: safe }, ${providers}]
services: [{ type: postgresql, name: db, ${service} }, { type: s3, name: store }]
s3:
  connections:
    - { name: main, host: s3.example, ${KEYS} }
    - { name: plain, host: s3.example, tls: none, ${KEYS} }
  buckets: [{ name: other, connection: main }, { ${bucket} }]
`;
const problems = (...given: Parameters<typeof config>) =>
  mistakes(config(...given), { environment: "prod" }).map(formatProblem);

test.each([
  ["name: safe, connection: main"],
  ["name: safe, connection: main, mode: reference"],
  ["name: safe, connection: main, versioning: true, expiry: [{ oldVersionsAfter: 30d }, { prefix: tmp/, after: 1d }]"],
  ["name: safe, connection: store", { providers: "{ type: backup_local }" }],
])("accepts the bucket %s", (bucket, rest = {}) => expect(problems(bucket, rest)).toEqual([]));

test.each([
  ["name: save, connection: main", 'did you mean "save"'],
  ["name: safe, connection: plain", "pgBackRest needs TLS"],
  [`name: safe, connection: { url: "HTTP://s3.example", ${KEYS} }`, "pgBackRest needs TLS"],
  ["name: safe, connection: https://s3.example", "has no credentials"],
  ["name: safe, connection: main, onDelete: empty", "backups must outlive the stack"],
  ["name: safe, connection: main, expiry: [{ after: 30d }]", "set backup.retention"],
  ["name: safe, connection: main, expiry: [{ prefix: acme-prod-db, after: 30d }]", "set backup.retention"],
  ["name: safe, connection: store", "cannot back up to itself"],
])("refuses the bucket %s", (bucket, words) => expect(problems(bucket)).toEqual([expect.stringContaining(words)]));

test.each([
  [{ providers: "{ type: backup_aws_s3 }" }, 'the earlier provider of type "backup_s3"'],
  [{ service: "backup: { at: '24:00' }" }, "time of day"],
  [{ service: "backup: { heartbeatUrl: 'file:///etc/passwd' }" }, "http or https URL"],
  [{ service: "settings: { archive_command: 'true' }" }, "name of a setting"],
  [{ service: "settings: { wal_level: minimal }" }, "too low to restore from"],
])("refuses %j", (rest, words) => {
  expect(problems("name: safe, connection: main", rest)).toEqual([expect.stringContaining(words)]);
});

test.each([
  ["server: main", "", ['"db" would have its only backups on the same volume']],
  ["server: main", "{ type: backup_local }", []],
  ["server: main, backup: { enabled: false }", "", []],
  ["server: other", "", []],
])("with the bucket in a store on the server main, a database with %s and the providers %j", (keys, more, said) => {
  const shared = config("name: safe, connection: store", { providers: more, service: keys }).replace(
    "name: store }]",
    "name: store, server: main, backup: { enabled: false } }]\nservers: [{ name: main }, { name: other }]",
  );
  expect(mistakes(shared).map(formatProblem)).toEqual(said.map((words) => expect.stringContaining(words)));
});

test("the backup bucket is retained, and no other", () => {
  const { buckets } = withLastingBuckets(
    load(config("name: safe, connection: main"), { environment: "prod" }) as never,
  );
  expect(buckets.map(({ name, onDelete }) => [name, onDelete])).toEqual([
    ["other", undefined],
    ["safe", "retain"],
  ]);
});

test("a service's settings win over Solidblocks' key, and that over the platform's", () => {
  const platform = { retention: "30d", at: "03:30", interval: "1h" };
  expect(planBackups({}, platform)).toMatchObject({ retention: 30 * 86400, offset: 12600, interval: 3600 });
  expect(planBackups({ backupFullRetentionDays: 3 }, platform).retention).toBe(3 * 86400);
  expect(planBackups({ backupFullRetentionDays: 3, backup: { retention: "1h" } }, platform).retention).toBe(3600);
});

test("a virtual-hosted bucket is named in the host, for curl and for pgBackRest", () => {
  const store = { url: "https://s3.example:9000", host: "s3.example", port: "9000", region: "r", tls: "unverified" };
  const s3 = { ...store, accessStyle: "virtualHosted", bucket: "safe", accessKey: "a", secretKey: "b=#$&" };
  const paths = { data: "/d", local: "/l", prefix: "db-0/pgbackrest", ca: "/ca", spool: "/s", sockets: "/r" };
  expect(bucketUrl(s3)).toBe("https://safe.s3.example:9000/");
  expect(pgbackrestConfig(["local", "s3"], { key: "k", s3, paths, queue: 2 }).split("\n")).toEqual(
    expect.arrayContaining([
      "repo1-path=/l",
      "repo2-s3-uri-style=host",
      "repo2-storage-verify-tls=n",
      "repo2-s3-key-secret=b=#$&",
    ]),
  );
});

test("backup_aws_s3 goes to its own region, and refuses a key that will expire", () => {
  const entry = { type: "backup_aws_s3", region: "eu-west-1" } as const;
  const env = { AWS_ACCESS_KEY_ID: "a", AWS_SECRET_ACCESS_KEY: "b", AWS_REGION: "us-east-1" };
  expect(awsConnection(entry, env)).toMatchObject({ host: "s3.eu-west-1.amazonaws.com", region: "eu-west-1" });
  for (const wrong of [{}, { ...env, AWS_SESSION_TOKEN: "t" }])
    expect(() => awsConnection(entry, wrong)).toThrow("a permanent access key");
  const credentials = { accessKey: "c", secretKey: "d", sessionToken: "e" };
  expect(awsConnection({ ...entry, ...credentials }, env)).toMatchObject({ credentials });
});

test("backup_aws_s3 takes a given region, else that in another store's name, else eu-central-1", () => {
  const keys = { AWS_ACCESS_KEY_ID: "a", AWS_SECRET_ACCESS_KEY: "b" };
  const hetzner = { ...keys, AWS_ENDPOINT_URL: "https://nbg1.your-objectstorage.com" };
  const connection = (env: NodeJS.ProcessEnv, given = {}) =>
    awsConnection(backupAwsS3.schema.parse({ type: "backup_aws_s3", ...given }), env);
  expect(connection(hetzner)).toMatchObject({ region: "nbg1" });
  expect(connection(hetzner, { region: "given" })).toMatchObject({ region: "given" });
  expect(connection({ ...hetzner, AWS_REGION: "set" })).toMatchObject({ region: "set" });
  expect(connection({ ...keys, AWS_ENDPOINT_URL: "https://s3.example" })).toMatchObject({ region: "eu-central-1" });
  expect(connection(keys)).toMatchObject({ host: "s3.eu-central-1.amazonaws.com", region: "eu-central-1" });
});

describe("--to", () => {
  const now = Date.parse("2026-03-01T12:00:00Z");
  test.each([
    ["2026-01-31 14:05 UTC", "2026-01-31T14:05:00Z"],
    ["2026-01-31T15:05:30.123456+01:00", "2026-01-31T15:05:30.123456+01:00"],
    ["2026-01-31 15:05:30.5-05", "2026-01-31T15:05:30.5-05:00"],
    ["1h30m ago", "2026-03-01T10:30:00.000Z"],
  ])("reads %s", (text, moment) => expect(parseTime(text, now)).toBe(moment));

  test.each([
    "2026-01-31 14:05",
    "2026-02-30 10:00 UTC",
    "2026-01-31 25:00Z",
    "yesterday",
    "2026-03-02 00:00Z",
    "5 ago",
    "",
  ])("refuses %j", (text) => expect(() => parseTime(text, now)).toThrow(`--to got "${text}"`));
});
