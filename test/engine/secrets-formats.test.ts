// The GitLab example, with a CA chain and the SSH types beside it.
import { createPrivateKey, X509Certificate } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { parse } from "yaml";
import { checkout, createProject, CROFT, exec, kube, tempDir } from "../support";
import { expectNoTrace } from "../support/secrets";

const project = createProject({
  program: `
    const { GeneratedSecret, loadConfig, Platform } = require("pulumi-croft");
    const platform = new Platform("p", loadConfig("gitlab.yaml"));
    const namespace = platform.nodes.namespace.metadata.name;
    const tls = (name, args) => new GeneratedSecret(name, { namespace, type: "kubernetes.io/tls", ...args });
    const root = tls("root", { isCa: true });
    const middle = tls("middle", { isCa: true, issuer: root, algorithm: "ed25519" });
    tls("leaf", { issuer: middle, ipAddresses: ["192.0.2.1"], dnsNames: ["leaf.example"], validity: "3d" });
    new GeneratedSecret("login", { namespace, type: "kubernetes.io/ssh-auth", algorithm: "ecdsa", bits: 384 });`,
  files: { "gitlab.yaml": fs.readFileSync(path.join(checkout, "examples/gitlab.yaml"), "utf8") },
});

let secrets: Record<string, Record<string, Buffer>>;
let output: string;

beforeAll(async () => {
  ({ output } = await project.up());
  const { items } = await kube().request("GET", "/api/v1/namespaces/gitlab/secrets");
  const decode = (data: object) =>
    Object.fromEntries(Object.entries(data).map(([key, value]) => [key, Buffer.from(value, "base64")]));
  secrets = Object.fromEntries(
    items.map(({ metadata, data }) => [metadata.name.replace(/^gitlab-/, ""), decode(data)]),
  );
});

function file(content: Buffer): string {
  const name = path.join(tempDir(), "file");
  fs.writeFileSync(name, content, { mode: 0o600 });
  return name;
}

type Check = (value: Buffer) => unknown;
const text =
  (length: number, alphabet = "A-Za-z0-9") =>
  (value: Buffer | string) =>
    expect(String(value)).toMatch(new RegExp(`^[${alphabet}]{${length}}$`));
const bytes =
  (length: number): Check =>
  (value) =>
    expect(value).toHaveLength(length);
const base64 =
  (check: Check): Check =>
  (value) => {
    const decoded = Buffer.from(String(value), "base64");
    expect(decoded.toString("base64")).toBe(String(value));
    check(decoded);
  };
const rsa = (bits: number) => (value: Buffer | string) =>
  expect(createPrivateKey(value).asymmetricKeyDetails?.modulusLength).toBe(bits);
const certificate =
  (name: string): Check =>
  (value) => {
    const { subject, validFrom, validTo, publicKey } = new X509Certificate(value);
    expect([
      subject,
      Date.parse(validTo) - Date.parse(validFrom),
      publicKey.asymmetricKeyDetails?.modulusLength,
    ]).toEqual([`CN=${name}`, 3650 * 86_400_000, 4096]);
  };
const sshPair = (secret: string, key: string, type: string, publicKey = `${key}.pub`): Record<string, Check> => ({
  [key]: async (value) =>
    expect((await exec(["ssh-keygen", "-y", "-f", file(value)])).stdout.trim()).toBe(
      String(secrets[secret][publicKey]).trim(),
    ),
  [publicKey]: (value) => expect(String(value).split(" ")[0]).toBe(type),
});

function rails(value: Buffer) {
  const { production: keys } = parse(String(value), { version: "1.1" });
  for (const name of ["secret", "otp", "db", "encrypted_settings"]) text(128, "0-9a-f")(keys[`${name}_key_base`]);
  for (const name of ["primary", "deterministic"])
    expect(keys[`active_record_encryption_${name}_key`]).toEqual([expect.stringMatching(/^[A-Za-z0-9]{32}$/)]);
  text(32)(keys.active_record_encryption_key_derivation_salt);
  rsa(2048)(keys.openid_connect_signing_key);
}

const HOST_KEYS = "gitlab-shell-host-keys";
const GITLAB: Record<string, Record<string, Check>> = {
  "gitlab-initial-root-password": { password: text(64) },
  "redis-secret": { secret: text(64) },
  "postgresql-password": { "postgresql-password": text(64), "postgresql-postgres-password": text(64) },
  "registry-database-password": { password: base64(text(128, "a-z0-9")) },
  "gitlab-shell-secret": { secret: text(64) },
  "gitaly-secret": { token: text(64) },
  "minio-secret": { accesskey: text(64), secretkey: text(64) },
  "gitlab-runner-secret": { "runner-registration-token": text(64), "runner-token": bytes(0) },
  "gitlab-pages-secret": { shared_secret: base64(text(32)) },
  "gitlab-pages-auth-secret": { password: base64(text(64)) },
  "oauth-gitlab-pages-secret": { appid: text(64), appsecret: text(64) },
  "gitlab-kas-secret": { kas_shared_secret: base64(text(32)) },
  "kas-private-api": { kas_private_api_secret: base64(text(32)) },
  "kas-websocket-token": { kas_websocket_token_secret: base64(bytes(72)) },
  "kas-autoflow-temporal-workflow-data-encryption-secret": {
    kas_autoflow_temporal_workflow_data_encryption: bytes(32),
  },
  "incoming-email-auth-token": { authToken: base64(text(32)) },
  "service-desk-email-auth-token": { authToken: base64(text(32)) },
  "registry-secret": { "registry-auth.key": rsa(4096), "registry-auth.crt": certificate("gitlab-issuer") },
  "rails-secret": { "secrets.yml": rails },
  [HOST_KEYS]: {
    ...sshPair(HOST_KEYS, "ssh_host_rsa_key", "ssh-rsa"),
    ...sshPair(HOST_KEYS, "ssh_host_ecdsa_key", "ecdsa-sha2-nistp256"),
    ...sshPair(HOST_KEYS, "ssh_host_ed25519_key", "ssh-ed25519"),
  },
  "gitlab-workhorse-secret": { shared_secret: base64(text(32)) },
  "registry-httpsecret": { secret: base64(text(128, "a-z0-9")) },
  "registry-notification": {
    secret: (value) => expect(JSON.parse(String(value))).toEqual([expect.stringMatching(/^[A-Za-z0-9]{32}$/)]),
  },
  "praefect-dbsecret": { secret: text(32) },
  "praefect-secret": { token: text(64) },
  "openbao-unseal": { key: bytes(32) },
  "openbao-audit-secret": { token: text(32) },
  "wildcard-tls": {
    "tls.key": rsa(4096),
    "tls.crt": certificate("acme.example"),
    "ca.crt": (value) => expect(value).toEqual(secrets["wildcard-tls-ca"].cfssl_ca),
  },
  "wildcard-tls-ca": { cfssl_ca: (value) => expect(new X509Certificate(value).ca).toBe(true) },
  "wildcard-tls-chain": {
    "gitlab.acme.example.crt": (value) =>
      expect(String(value)).toBe(`${secrets["wildcard-tls"]["ca.crt"]}${secrets["wildcard-tls"]["tls.crt"]}`),
  },
};

test("the example has GitLab's 30 secrets", () => {
  expect(Object.keys(GITLAB)).toHaveLength(30);
  expect(Object.keys(secrets).sort()).toEqual([...Object.keys(GITLAB), "root", "middle", "leaf", "login"].sort());
});

test.each([
  ...Object.entries(GITLAB),
  ["login", sshPair("login", "ssh-privatekey", "ecdsa-sha2-nistp384", "ssh-publickey")],
])("%s has its keys, each in its format", async (name, checks) => {
  expect(Object.keys(secrets[name]).sort()).toEqual(Object.keys(checks).sort());
  for (const [key, check] of Object.entries(checks)) await check(secrets[name][key]);
});

test.each([
  ["wildcard-tls", "-verify_hostname", "gitlab.acme.example"],
  ["leaf", "-verify_ip", "192.0.2.1"],
])("openssl verifies the chain of %s", async (name, ...identity) => {
  const { "tls.crt": chain, "tls.key": key, "ca.crt": root } = secrets[name];
  const args = ["-purpose", "sslserver", ...identity, "-CAfile", file(root), "-untrusted", file(chain), file(chain)];
  expect((await exec(["openssl", "verify", "-no-CApath", "-no-CAstore", ...args])).stdout).toContain("OK");
  expect(new X509Certificate(chain).checkPrivateKey(createPrivateKey(key))).toBe(true);
});

test("a certificate is due with a third of its life left", async () => {
  const { stdout } = await project.exec([...CROFT, "secrets", "status", "--json", "-s", "test"]);
  const { dueAt } = JSON.parse(stdout).find(({ secret }) => secret === "gitlab/leaf");
  const left = Date.parse(new X509Certificate(secrets.leaf["tls.crt"]).validTo) - Date.parse(dueAt);
  expect(left / 86_400_000).toBeCloseTo(1, 2);
});

test("no two values are the same, and none is in the state or the output", () => {
  const values = Object.values(secrets).flatMap((data) =>
    Object.entries(data).flatMap(([key, value]) => (value.length && key !== "ca.crt" ? [value] : [])),
  );
  expect(new Set(values.map((value) => value.toString("hex"))).size).toBe(values.length);
  expectNoTrace(values, project.stateText() + output);
});
