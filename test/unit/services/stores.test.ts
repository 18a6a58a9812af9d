import { formatProblem } from "../../../components/core/errors";
import type { ClusterProps } from "../../../components/services/postgresql/props";
import { cluster } from "../../../components/services/postgresql/providers";
import { verifierOf, verifies } from "../../../components/services/postgresql/scram";
import { configFile } from "../../../components/services/postgresql/workload";
import { mistakes } from "../../support/files";
import { OWN_SLOT } from "../../../components/hosts/slot";

const problems = (entry: string, top = "rootDomain: acme.example") =>
  mistakes(`name: acme\n${top}\nservices: [{ name: data, ${entry} }]`).map(formatProblem);

test.each([
  "type: postgresql, majorVersion: 14, databases: [{ name: my_app.v2, users: [{ name: a-b, admin: true }] }]",
  "type: postgresql, backup_full_retention_days: 3, rotation: { age: 30d }, settings: { max_connections: 50 }",
  "type: s3, buckets: [{ name: www.acme.example, public_access: true, public_access_domains: [www.acme.example] }]",
  "type: s3, buckets: [{ name: files, access_keys: [{ name: ci, owner: true, read: true, write: true }] }]",
])("accepts %s", (entry) => expect(problems(entry)).toEqual([]));

test.each([
  ["type: postgresql, majorVersion: 13", "at least 14"],
  ["type: postgresql, instances: 2", "not replicated"],
  ["type: postgresql, databases: [{ name: 'a\"; drop' }]", "lower-case letters"],
  ["type: postgresql, databases: [{ name: postgres }]", "reserves"],
  ["type: postgresql, databases: [{ name: a }, { name: a }]", "another database"],
  ["type: postgresql, databases: [{ name: a, users: [{ name: b }] }, { name: b }]", 'the owner of "b"'],
  ["type: postgresql, databases: [{ name: a, users: [{ name: u }] }, { name: b, users: [{ name: u }] }]", "a user of"],
  ["type: postgresql, settings: { ssl: false }", "name of a setting"],
  ["type: postgresql, packages: [--force-yes]", "package's name"],
  ["type: s3, buckets: [{ name: A }]", "3 to 63"],
  ["type: s3, buckets: [{ name: files, accessKeys: [{ name: k }, { name: k }] }]", "another key"],
  ["type: s3, buckets: [{ name: files, publicAccessDomains: [a.example] }]", "without publicAccess"],
  [
    "type: s3, buckets: [{ name: a.example }, { name: files, publicAccess: true, publicAccessDomains: [a.example] }]",
    'a name of "a.example"',
  ],
])("refuses %s", (entry, words) => expect(problems(entry)).toEqual([expect.stringContaining(words)]));

test("an s3 service needs a root domain, and a name that no connection has", () => {
  expect(problems("type: s3", "")).toEqual([expect.stringContaining("needs a rootDomain")]);
  const top = "rootDomain: acme.example\ns3: { connections: [{ name: data, host: a.example }] }";
  expect(problems("type: s3", top)).toEqual([expect.stringContaining("a connection of that name")]);
});

test("the diff refuses a changed major version, and takes a new server for an update", async () => {
  const olds = { server: "db-0", serverId: "1", majorVersion: 17 } as ClusterProps;
  await expect(cluster.diff?.("", olds, { ...olds, majorVersion: 18 })).rejects.toThrow("the data of PostgreSQL 17");
  expect(await cluster.diff?.("", olds, { ...olds, serverId: "2" })).toEqual({
    changes: true,
    deleteBeforeReplace: true,
  });
});

test("a setting's value stays text", () => {
  const text = configFile(OWN_SLOT, { majorVersion: 17, settings: { cluster_name: "a'b\\ # c", timezone: "CET" } });
  expect(text).toContain("cluster_name = 'a''b\\\\ # c'\n");
  expect(text.match(/^timezone = .*/gm)).toEqual(["timezone = 'CET'"]);
});

test("a password's verifier is the one of RFC 7677's example", () => {
  const verifier =
    "SCRAM-SHA-256$4096:W22ZaJ0SNY7soEsUEjb6gQ==$WG5d8oPm3OtcPnkdi4Uo7BkeZkBFzpcXkuLmtbsT4qY=:wfPLwcE6nTWhTAmQ7tl2KeoiWGPlZqQxSrmfPwDl2dU=";
  expect(verifierOf("pencil", Buffer.from("W22ZaJ0SNY7soEsUEjb6gQ==", "base64"))).toBe(verifier);
  expect([verifies(verifier, "pencil"), verifies(verifier, "pen"), verifies(null, "")]).toEqual([true, false, false]);
});
