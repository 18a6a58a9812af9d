// Declares every component under mocks, in a process of its own, and prints what their outputs came to.
// Arguments: "echo" or "croft", for the mocks, and "preview" or "up".
const childProcess = require("node:child_process");
const net = require("node:net");
const pulumi = require("@pulumi/pulumi");

const [kind, mode] = process.argv.slice(2);
const seen = { reached: [], components: {}, values: {}, finished: false };
const forbid = (holder, name) =>
  (holder[name] = () => {
    seen.reached.push(name);
    throw new Error(`${name} was called`);
  });
for (const name of ["execFile", "execFileSync", "spawn", "spawnSync"]) forbid(childProcess, name);
forbid(net.Socket.prototype, "connect");

const croft = require("../../dist/components");

function services(namespace, connection) {
  const login = new croft.GeneratedSecret("login", { type: "kubernetes.io/ssh-auth" });
  const keys = new croft.GeneratedSecret("keys", { keys: ["id", "key"] });
  const credentials = { accessKey: keys.value("id"), secretKey: keys.value("key") };
  const backups = { connection: { url: "https://far.example", credentials }, onDelete: "retain" };
  const jumpHost = {
    host: "jump.example",
    user: "ci",
    hostKey: login.value("ssh-publickey"),
    privateKey: login.value("ssh-privatekey"),
  };
  const group = new croft.HostGroup("hosts", {
    rootDomain: "acme.example",
    backupBucket: new croft.S3Bucket("backups", backups),
    hosts: { authorizedKeys: [login.value("ssh-publickey")], hetznerSshKeys: ["ops"], jumpHost },
  });
  const db = new croft.PostgresqlService("db", { group, databases: [{ name: "shop" }], allowFrom: ["10.0.200.0/24"] });
  const store = new croft.GarageService("store", { group, buckets: [{ name: "files" }] });
  const queue = new croft.ValkeyService("queue", { group });
  const crm = new croft.ExternalDatabase("crm", { host: "crm.example", database: "crm", user: "a", password: "b" });
  const app = { image: "shop:1", endpoints: [{ containerPort: 80 }] };
  const links = [db, store, queue, { to: crm, plain: false }, new croft.S3Bucket("media", { connection })];
  const web = new croft.DockerService("web", {
    ...app,
    group,
    links,
    instances: 2,
    release: ["migrate"],
    domains: ["shop.example"],
  });
  new croft.DockerService("worker", { from: web, stateless: true });
  const moved = { hosts: { network: "old" }, privateIp: "10.1.0.5", existingVolumes: { data: ["old"] } };
  const alone = new croft.DockerService("alone", { ...app, ...moved });
  const pods = new croft.DatabaseSecret("pods", { service: db, namespace });
  const inStore = new croft.S3Bucket("in-store", { connection: store.connection, namespace });
  return {
    web,
    values: {
      url: web.url,
      address: alone.url,
      addresses: web.summary.addresses,
      password: db.credentials["shop/password"],
      ca: db.ca,
      storeKey: store.credentials.accessKey,
      storeUrl: inStore.url,
      podSecret: pods.secretName,
      podAnnotations: pods.workload.annotations,
    },
  };
}

function shared() {
  const server = new croft.Server("main", { rootDomain: "shared.example", dataSize: 40 });
  const db = new croft.PostgresqlService("shared-db", { server, databases: [{ name: "shop" }] });
  const store = new croft.GarageService("shared-store", { server, buckets: [{ name: "files" }] });
  const app = { server, image: "shop:1", endpoints: [{ containerPort: 80 }], release: ["migrate"] };
  const web = new croft.DockerService("shared-web", { ...app, links: [db, store] });
  new croft.DockerService("shared-worker", { server, from: web, stateless: true });
  return {
    serverAddress: server.address,
    sharedAddresses: pulumi.all([db, store, web].map(({ summary }) => summary.addresses[0])),
    sharedUrl: web.url,
    sharedPassword: db.credentials["shop/password"],
    sharedKey: store.credentials.accessKey,
  };
}

function secrets(namespace) {
  const keys = ["alphanumeric", "hex", "base64", "base64Bytes", "bytes", "uuid", "ssh", "privateKey", "certificate"];
  const formats = new croft.GeneratedSecret("formats", {
    namespace,
    keys: keys.map((format) => ({ name: format, format })),
    age: "30d",
    overlap: "1d",
    templates: [{ name: "url", url: "redis://:{{hex}}@cache" }],
  });
  const ca = new croft.GeneratedSecret("ca", { namespace, type: "kubernetes.io/tls", isCa: true });
  const leaf = new croft.GeneratedSecret("leaf", { type: "kubernetes.io/tls", issuer: ca, dnsNames: ["a.example"] });
  const issuer = { certificate: ca.value("tls.crt"), privateKey: ca.value("tls.key") };
  const given = new croft.GeneratedSecret("given", { type: "kubernetes.io/tls", issuer });
  const pull = new croft.GeneratedSecret("pull", {
    namespace,
    type: "kubernetes.io/dockerconfigjson",
    registries: ["r.example"],
    static: { username: "ci" },
  });
  const adopted = new croft.GeneratedSecret("adopted", { namespace, keys: ["password"], adopt: true, touch: false });
  return {
    hex: formats.value("hex"),
    template: formats.value("url"),
    root: ca.value("tls.crt"),
    leaf: leaf.value("tls.crt"),
    given: given.value("tls.crt"),
    adopted: adopted.value("password"),
    pull: pull.value(".dockerconfigjson"),
    checksum: formats.checksum,
  };
}

function buckets(namespace, connection) {
  const byClass = { url: "https://s3.example", credentials: { secretClass: "keys" }, tls: { secretClass: "ca" } };
  const claimed = new croft.S3Bucket("claimed", { namespace, claim: { storageClass: "rook", tls: "none" } });
  const found = new croft.S3Bucket("found", { namespace, claim: { existing: "old", tls: "none" } });
  return {
    bucket: new croft.S3Bucket("plain", { connection: "https://s3.example" }).bucketName,
    generated: new croft.S3Bucket("unique", { connection, generateName: true }).bucketName,
    workload: new croft.S3Bucket("by-class", { namespace, connection: byClass }).workload().envFrom,
    stackable: new croft.S3Bucket("stackable", { connection, stackable: true }).bucketName,
    claimed: claimed.bucketName,
    found: found.url,
  };
}

function scans(namespace, connection, web) {
  const bucket = new croft.S3Bucket("findings", { connection, onDelete: "retain" });
  for (const backend of ["native", "operator"]) {
    const here = { namespace, backend };
    new croft.ParseDefinition(`${backend}-parser`, { ...here, name: "nmap-xml" });
    const scanType = new croft.ScanType(`${backend}-type`, { ...here, name: "nmap" });
    new croft.ScanCompletionHook(`${backend}-hook`, { ...here, webhook: { url: "https://chat.example" } });
    const scanSpec = { scanType: "nmap", parameters: ["{{$.hostOrIP}}"] };
    new croft.CascadingRule(`${backend}-rule`, { ...here, matches: { anyOf: [{ category: "Host" }] }, scanSpec });
    new croft.Scan(backend, { ...here, ...(backend === "native" && { bucket }), scanType, parameters: ["a.example"] });
  }
  new croft.Scan("perimeter", { namespace, bucket, exposureOf: [web] });
}

function platform() {
  const variables = { AWS_ACCESS_KEY_ID: "a", AWS_SECRET_ACCESS_KEY: "b", BACKUP_ACCESS_KEY: "c" };
  const options = { environment: "prod", variables: { ...variables, BACKUP_SECRET_KEY: "d" } };
  const config = croft.loadConfig(require.resolve("../../stacks/cloud.yaml"), options);
  const { summary } = new croft.Platform("acme", { ...config, providers: [...config.providers, { type: "pass" }] });
  return { platformUrl: summary.services.web.url, platformGuid: summary.guids.sales };
}

async function main() {
  const mocks =
    kind === "croft"
      ? require("../../dist/testing").createMocks({ existing: { "shop/adopted": { password: "old" } } })
      : { newResource: ({ name, inputs }) => ({ id: `${name}_id`, state: inputs }), call: ({ inputs }) => inputs };
  const newResource = (args) => {
    if (args.type.startsWith("croft:index:")) seen.components[args.type.split(":")[2]] = true;
    return mocks.newResource(args);
  };
  await pulumi.runtime.setMocks({ ...mocks, newResource }, "project", "stack", mode === "preview");

  const namespace = "shop";
  const credentials = { accessKey: "id", secretKey: "key" };
  const connection = new croft.S3Connection("main", { namespace, url: "https://s3.example", credentials });
  const { web, values } = services(namespace, connection);
  scans(namespace, connection, web);
  const { guid } = new croft.Guid("org", { resource: { apiVersion: "v1", kind: "Namespace" } });
  const all = { ...values, ...shared(), ...secrets(namespace), ...buckets(namespace, connection), ...platform(), guid };
  for (const [name, output] of Object.entries(all)) pulumi.output(output).apply((value) => (seen.values[name] = value));
  seen.asked = Object.keys(all);
  await pulumi.runtime.waitForRPCs();
  seen.finished = true;
}

process.on("exit", () => console.log(`\n${JSON.stringify(seen)}`));
main();
