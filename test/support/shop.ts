// A shop on three booted guests, one of each service type, with backups to its volumes and to the sandbox's S3.
import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { minio, s3Client } from "./s3";
import {
  buildImage,
  createProject,
  eventually,
  guest,
  hostSettings,
  loseServers,
  request,
  sandboxEnv,
  served,
} from "./system";
import type { ExecOptions, RunOptions } from "./system";

export const program = `
const { loadConfig, Platform, speedUpSdk } = require("pulumi-croft");
speedUpSdk();
const { summary, credentials } = new Platform("p", loadConfig("cloud.yaml", { environment: "test" }));
Object.assign(exports, { summary, credentials });
`;

/** It answers with the number of orders, which it must log in for, and fails while /data/poison exists. */
const ORDERS = `#!/bin/sh
[ -e /data/poison ] && printf 'Status: 500 Poisoned\\r\\n'
printf 'Content-Type: text/plain\\r\\n\\r\\n'
/usr/lib/postgresql/17/bin/psql "$DATABASE_URL" -qAt -c 'SELECT count(*) FROM orders' 2>&1
`;

/**
 * It lists the files in /data, or in the folder that the query names, with their owners, modes and digests. A POST first adds
 * a folder with a random one.
 */
const LISTING = `#!/bin/sh
cd "\${QUERY_STRING:-/data}" || exit
if [ "$REQUEST_METHOD" = POST ]; then
  read -r name bytes
  mkdir -m 750 "$name" && chown 1234 "$name" && head -c "$bytes" /dev/urandom >"$name/file" || exit
fi
printf 'Content-Type: text/plain\\r\\n\\r\\n'
{ find . -exec stat -c '%n %u %a' {} +; find . -type f -exec sha256sum {} +; } | sort
`;

interface Additions {
  /** For every service. */
  backup?: object;
  services?: object[];
  buckets?: string[];
  /** Keys of the config. */
  top?: object;
  /** Those of the backups' bucket, in the place of the ones that the others have. */
  backupKeys?: object;
  /** The services to leave out. */
  without?: string[];
  db?: object;
  store?: object;
  web?: object;
}

/** The app's image declares this as a volume, and has a file there. */
export const VOLUME = "/var/lib/shop";
export const FILES = "/storage/data/docker/app";
const sha256 = (data: Uint8Array | string) => createHash("sha256").update(data).digest("hex");

export class Shop {
  readonly project;
  readonly hosts;
  database = "shop";
  private image = "";

  constructor(
    readonly name: string,
    env: NodeJS.ProcessEnv = {},
  ) {
    this.project = createProject({
      name,
      files: { "index.js": program },
      env: { CROFT_KIT_PASSPHRASE: "correct horse battery", ...env },
    });
    const host = (service: string) => guest(`${name}-test-${service}-0`);
    this.hosts = { db: host("db"), store: host("store"), web: host("web") };
  }

  get bucket(): string {
    return `${this.name}-test-backups`;
  }

  async configure({
    backup,
    services = [],
    buckets = [],
    top,
    backupKeys,
    without = [],
    db,
    store,
    web,
  }: Additions = {}): Promise<void> {
    this.image ||= await buildImage("orders:1", {
      packages: ["postgresql-client-17"],
      files: { "/www/cgi-bin/orders": ORDERS, "/www/cgi-bin/files": LISTING, [`${VOLUME}/stock`]: "from the image" },
      volumes: [VOLUME],
      command: ["httpd", "-f", "-p", "8080", "-h", "/www"],
    });
    const { url, ca, accessKey, secretKey } = minio;
    const small = { dataSize: 10, backupSize: 10 };
    const connection = { url, tls: { ca }, credentials: { accessKey, secretKey } };
    const app = {
      ...{ image: this.image, endpoints: [{ containerPort: 8080 }], stopGracePeriod: "1s", links: ["db"] },
      healthCheck: { path: "/cgi-bin/orders", timeout: "8s" },
    };
    const config = {
      name: this.name,
      rootDomain: `${this.name}.test`,
      hosts: { ...hostSettings, backup: { ...hostSettings.backup, ...backup } },
      providers: [{ type: "backup_local" }, { type: "backup_s3", bucket: "backups" }],
      s3: {
        buckets: [
          { name: "backups", connection: { ...connection, credentials: backupKeys ?? connection.credentials } },
          ...buckets.map((name) => ({ name, connection })),
        ],
      },
      services: [
        { type: "postgresql", name: "db", ...small, databases: [{ name: "shop" }], ...db },
        { type: "s3", name: "store", ...small, buckets: [{ name: "uploads" }], ...store },
        { type: "docker", name: "web", ...small, ...app, ...web },
        ...services,
      ].filter((service) => !without.includes((service as { name: string }).name)),
      ...top,
    };
    this.project.write({ "cloud.yaml": JSON.stringify(config) });
  }

  up = (options?: RunOptions) => this.project.up(options);

  /** The CLI of the package that the project has. */
  croft = (args: string[], options?: ExecOptions) =>
    this.project.exec([process.execPath, "node_modules/pulumi-croft/bin/croft.js", ...args], options);

  async json(...args: string[]) {
    const { status, stdout, stderr } = await this.croft([...args, "--json"], { mayFail: true });
    return { status, stderr, data: JSON.parse(stdout || "null") };
  }

  sql = async (statement: string) =>
    (
      await this.hosts.db.exec([
        "psql",
        "-U",
        "postgres",
        "-qAt",
        this.database,
        "-c",
        `SET ROLE ${this.database}; ${statement}`,
      ])
    ).stdout.trim();

  get url(): string {
    return `https://web.test.${this.name}.test/cgi-bin`;
  }

  /** What the app says over HTTPS. */
  orders = async () => (await served(`${this.url}/orders`, {}, 120)).text.trim();

  files = async (folder = "") => (await served(`${this.url}/files?${folder}`, {}, 120)).text;

  /** Unset it after a rotation. */
  keys?: { accessKey: string; secretKey: string };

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

  /** Adds rows, an object, and a file in /data and in the volume, all of random content. */
  async write(name: string, rows = 1000, bytes = 2_000_000): Promise<void> {
    await this.addRows(rows);
    await (await this.garage()).putObject({ Bucket: "uploads", Key: name, Body: randomBytes(bytes) });
    await this.files();
    for (const folder of ["", VOLUME]) {
      const { text } = await request(`${this.url}/files?${folder}`, { body: `${name} ${bytes}\n` });
      assert.ok(text.includes(`./${name} 1234 750\n`) && text.includes(` ./${name}/file\n`), text);
    }
  }

  /** Digests of each service's data. */
  async checksums(): Promise<Record<"db" | "store" | "web" | "volume", string>> {
    const client = await this.garage();
    const { Contents = [] } = await client.listObjectsV2({ Bucket: "uploads" });
    const objects = Contents.map(async ({ Key }) => {
      const { Body } = await client.getObject({ Bucket: "uploads", Key });
      return `${Key} ${sha256((await Body?.transformToByteArray()) ?? "")}`;
    });
    return {
      db: await this.sql("SELECT count(*), md5(string_agg(id || note, ',' ORDER BY id)) FROM orders"),
      store: sha256((await Promise.all(objects)).join()),
      web: await this.files(),
      volume: await this.files(VOLUME),
    };
  }

  /** Every object in the backup bucket, with its version. */
  async offSite(): Promise<string[]> {
    const { Contents = [] } = await s3Client(minio).listObjectsV2({ Bucket: this.bucket });
    return Contents.map(({ Key, ETag, LastModified }) => `${Key} ${ETag} ${LastModified?.toISOString()}`);
  }

  /** The WAL segment that PostgreSQL is writing. */
  walSegment = () => this.hosts.db.sh("psql -U postgres -Atc 'SELECT pg_walfile_name(pg_current_wal_insert_lsn())'");

  isArchived = async (segment: string) => (await this.offSite()).some((object) => object.includes(`/${segment}-`));

  destroy = (roles: string[]) => loseServers(Object.values(this.hosts), roles);
}
