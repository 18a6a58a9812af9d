// The domains' readers, on resources in the form that the first release stored.
import { merge } from "../../cli/recovery/kit-contents";
import { UNKNOWN } from "../../components/core/planned";
import { conceal, dynamicType, type StackResource } from "../../components/core/stack";
import { isUnverifiedBucket } from "../../components/s3/state";
import { storedScans } from "../../components/scans/state";
import { keyStatusesIn, newlyGenerated } from "../../components/secrets/state";
import { backupKeysIn, isInUse } from "../../components/services/backup/state";

const child = (parent: string, type: string, name: string, rest: Partial<StackResource> = {}): StackResource => ({
  urn: `urn:pulumi:prod::acme::croft:index:${parent}$${type}::${name}`,
  type,
  ...rest,
});

function record(name: string, key: string, since = "2026-01-01", more: object = {}): StackResource {
  const history = { format: 1, changes: 1, generatedAt: since, keys: { key: { recipe: "{}", since } } };
  const state = { label: `acme-prod-${name}`, history, values: conceal({ "key:key": btoa(key) }), ...more };
  return child("GeneratedSecret", dynamicType("SecretRecord"), `p-${name}-record`, { inputs: state, outputs: state });
}

test("backup keys come from their records, and a keyring's takes precedence", () => {
  const records = [record("db-backup-key", "one"), record("web-backup-key", "two"), record("cookie", "three")];
  const outputs = { keys: conceal({ "acme-prod-db-backup-key": "first" }) };
  const keyring = child("Platform", dynamicType("BackupKeyring"), "p-backup-keys", { outputs });
  expect(Object.fromEntries(backupKeysIn([keyring, ...records]))).toEqual({
    "acme-prod-db-backup-key": "first",
    "acme-prod-web-backup-key": "two",
  });
});

test("a backup key is in use once a server of its own service has a release", () => {
  const released = (id: string) => [child("DockerService", dynamicType("HostRelease"), "release", { id })];
  const servers = ["acme-prod-db-0", "acme-prod-db-12", "acme-prod-db-2-0", "acme-prod-web-0"];
  expect(servers.map((id) => isInUse(released(id), "acme-prod-db-backup-key"))).toEqual([true, true, false, false]);
});

test("a kit replaces a generated value only until that is in a cluster", () => {
  const [saved, newer] = [record("cookie", "old"), record("cookie", "new", "2026-02-01")];
  const patchOf = (parent: string) => child(parent, "kubernetes:core/v1:SecretPatch", "p-cookie-content");
  expect(merge([newer, patchOf("S3Bucket")], [saved])[0].outputs).toEqual(saved.outputs);
  expect(() => merge([newer, patchOf("GeneratedSecret")], [saved])).toThrow("is in use");
});

test("a key is newly generated unless the state had it, or it is older than the adoption", () => {
  const cookie = record("cookie", "a", "2026-02-01");
  expect(newlyGenerated(undefined, cookie, "2026-01-01")).toEqual(["p-cookie"]);
  expect(newlyGenerated(cookie, cookie, "2026-01-01")).toEqual([]);
  expect(newlyGenerated(undefined, cookie, "2026-03-01")).toEqual([]);
});

test("a secret whose name is encrypted is listed under its record's", () => {
  const hidden = record("pin", "a", undefined, { label: { ciphertext: "..." } });
  const statuses = keyStatusesIn([record("cookie", "a"), hidden], 0);
  expect(statuses.map(({ secret }) => secret)).toEqual(["acme-prod-cookie", "p-pin-record"]);
});

test("a scan's outputs are read with their secrets", () => {
  const outputs = { scanName: "ports", results: { store: { secretKey: conceal("key") } } };
  const scans = storedScans([record("cookie", "a"), child("Platform", "croft:index:Scan", "p-ports", { outputs })]);
  expect(scans).toEqual([{ scanName: "ports", results: { store: { secretKey: "key" } } }]);
});

test("a planned bucket must state how it checks TLS, unless a preview does not know", () => {
  const isUnverified = (endpoint: unknown) =>
    isUnverifiedBucket({ type: dynamicType("Bucket"), props: { endpoint } } as never);
  expect([{ tls: "none" }, { tls: "ca" }, UNKNOWN].map(isUnverified)).toEqual([true, false, false]);
  expect(() => isUnverified({})).toThrow("cannot check it");
});
