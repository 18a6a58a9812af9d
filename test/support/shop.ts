// A shop on three booted guests, one of each service type, with backups to its volumes and to the sandbox's S3.
import { createHash, randomBytes } from "node:crypto";
import { changeProject } from "../../sandbox/plugins/hcloud/project";
import { minio, s3Client } from "./s3";
import { buildImage, CROFT, createProject, eventually, guest, hostSettings, request, sandboxEnv } from "./system";
import type { ExecOptions, RunOptions } from "./system";

const program = `
const { loadConfig, Platform } = require("pulumi-croft");
exports.credentials = new Platform("p", loadConfig("cloud.yaml", { environment: "test" })).credentials;
`;

/** It answers with the number of orders, which it must log in for, and fails while /data/poison exists. */
const ORDERS = `#!/bin/sh
[ -e /data/poison ] && printf 'Status: 500 Poisoned\\r\\n'
printf 'Content-Type: text/plain\\r\\n\\r\\n'
/usr/lib/postgresql/17/bin/psql "$DATABASE_URL" -qAt -c 'SELECT count(*) FROM orders' 2>&1
`;

export const FILES = "/storage/data/docker/app";
const sha256 = (data: Uint8Array | string) => createHash("sha256").update(data).digest("hex");

export class Shop {
  readonly project;
  readonly hosts;
  private image = "";

  constructor(readonly name: string) {
    this.project = createProject({ name, program, env: { CROFT_KIT_PASSPHRASE: "correct horse battery" } });
    const host = (service: string) => guest(`${name}-test-${service}-0`);
    this.hosts = { db: host("db"), store: host("store"), web: host("web") };
  }

  get bucket(): string {
    return `${this.name}-test-backups`;
  }

  /** `backup` is every service's. */
  async configure(backup: object = {}): Promise<void> {
    this.image ||= await buildImage("orders:1", {
      packages: ["postgresql-client-17"],
      files: { "/www/cgi-bin/orders": ORDERS },
      command: ["httpd", "-f", "-p", "8080", "-h", "/www"],
    });
    const { url, ca, accessKey, secretKey } = minio;
    const small = { dataSize: 10, backupSize: 10 };
    const web = { endpoints: [{ containerPort: 8080 }], healthCheck: { path: "/cgi-bin/orders", timeout: "8s" } };
    const config = {
      name: this.name,
      rootDomain: `${this.name}.test`,
      hosts: { ...hostSettings, backup },
      providers: [{ type: "backup_local" }, { type: "backup_s3", bucket: "backups" }],
      s3: { buckets: [{ name: "backups", connection: { url, tls: { ca }, credentials: { accessKey, secretKey } } }] },
      services: [
        { type: "postgresql", name: "db", ...small, databases: [{ name: "shop" }] },
        { type: "s3", name: "store", ...small, buckets: [{ name: "uploads" }] },
        { type: "docker", name: "web", ...small, ...web, image: this.image, stopGracePeriod: "1s", links: ["db"] },
      ],
    };
    this.project.write({ "cloud.yaml": JSON.stringify(config) });
  }

  up = (options?: RunOptions) => this.project.up(options);

  croft = (args: string[], options?: ExecOptions) => this.project.exec([...CROFT, ...args], options);

  async json(...args: string[]) {
    const { status, stdout, stderr } = await this.croft([...args, "--json"], { mayFail: true });
    return { status, stderr, data: JSON.parse(stdout || "null") };
  }

  sql = async (statement: string) =>
    (
      await this.hosts.db.exec(["psql", "-U", "postgres", "-qAt", "shop", "-c", `SET ROLE shop; ${statement}`])
    ).stdout.trim();

  /** What the app says over HTTPS. */
  orders = async () =>
    eventually(async () => {
      const answer = await request(`https://web.test.${this.name}.test/cgi-bin/orders`).catch(() => undefined);
      return answer?.status === 200 && answer.text.trim();
    });

  private keys?: { accessKey: string; secretKey: string };

  private async garage() {
    this.keys ??= (await this.project.outputs<{ credentials: { store: never } }>()).credentials.store;
    const url = `https://s3.${this.name}-test-store-0.${this.name}.test`;
    await eventually(() => request(url).catch(() => undefined));
    return s3Client({ url, region: "garage", ca: sandboxEnv.CROFT_SANDBOX_CA, ...this.keys });
  }

  async addRows(count: number): Promise<void> {
    await this.sql(`CREATE TABLE IF NOT EXISTS orders (id serial PRIMARY KEY, note text);
      INSERT INTO orders (note) SELECT md5(random()::text) FROM generate_series(1, ${count})`);
  }

  /** Adds rows, an object and a file, all of random content. */
  async write(name: string, rows = 1000, bytes = 2_000_000): Promise<void> {
    await this.addRows(rows);
    await (await this.garage()).putObject({ Bucket: "uploads", Key: name, Body: randomBytes(bytes) });
    await this.hosts.web.sh(
      `install -d -o 1234 -m 750 ${FILES}/${name}; head -c ${bytes} /dev/urandom >${FILES}/${name}/file`,
    );
  }

  /** A digest of each service's data. That of files covers their owners and modes. */
  async checksums(): Promise<Record<"db" | "store" | "web", string>> {
    const client = await this.garage();
    const { Contents = [] } = await client.listObjectsV2({ Bucket: "uploads" });
    const objects = Contents.map(async ({ Key }) => {
      const { Body } = await client.getObject({ Bucket: "uploads", Key });
      return `${Key} ${sha256((await Body?.transformToByteArray()) ?? "")}`;
    });
    const files = `cd ${FILES}; { find -printf '%p %U %m\\n'; find -type f -exec sha256sum {} +; } | sort`;
    return {
      db: await this.sql("SELECT count(*), md5(string_agg(id || note, ',' ORDER BY id)) FROM orders"),
      store: sha256((await Promise.all(objects)).join()),
      web: sha256(await this.hosts.web.sh(files)),
    };
  }

  /** Every object in the backup bucket, with its version. */
  async offSite(): Promise<string[]> {
    const { Contents = [] } = await s3Client(minio).listObjectsV2({ Bucket: this.bucket });
    return Contents.map(({ Key, ETag, LastModified }) => `${Key} ${ETag} ${LastModified?.toISOString()}`);
  }

  /** Cuts the servers' power, and deletes them and those volumes at Hetzner, with no word to Pulumi. */
  async destroy(roles: string[]): Promise<void> {
    const all = Object.values(this.hosts);
    const ids = all.map((host) => host.server().id);
    await Promise.all(all.map((host) => host.kill()));
    await changeProject((project) => {
      project.servers = project.servers.filter(({ id }) => !ids.includes(id));
      project.volumes = project.volumes.filter(
        ({ name, serverId = 0 }) => !ids.includes(serverId) || !roles.some((role) => name.endsWith(`-${role}`)),
      );
      for (const part of [...project.volumes, ...project.primaryIps]) {
        if (ids.includes(part.serverId ?? 0)) delete part.serverId;
      }
      for (const firewall of project.firewalls) {
        firewall.applyTos = firewall.applyTos.filter(({ server }) => !ids.includes(server));
      }
    }, sandboxEnv.CROFT_SANDBOX_DIR);
  }
}
