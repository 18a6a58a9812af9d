// PostgreSQL alone on a booted guest, with backups to its volume and to the sandbox's S3, and a client that keeps committing.
import { minio } from "./s3";
import { program } from "./shop";
import { createProject, CROFT, eventually, type ExecOptions, guest, hostSettings, loseServers } from "./system";

const COMMITS_A_SECOND = 20;

export class Ledger {
  readonly project;
  readonly host;

  constructor(
    readonly name: string,
    env: NodeJS.ProcessEnv = {},
  ) {
    this.project = createProject({ name, files: { "index.js": program }, env });
    this.host = guest(`${name}-test-db-0`);
  }

  configure(change: object = {}): void {
    const { url, ca, accessKey, secretKey } = minio;
    const service = { type: "postgresql", name: "db", dataSize: 20, backupSize: 10, databases: [{ name: "books" }] };
    const config = {
      name: this.name,
      hosts: hostSettings,
      providers: [{ type: "backup_local" }, { type: "backup_s3", bucket: "backups" }],
      s3: { buckets: [{ name: "backups", connection: { url, tls: { ca }, credentials: { accessKey, secretKey } } }] },
      services: [{ ...service, ...change }],
    };
    this.project.write({ "cloud.yaml": JSON.stringify(config) });
  }

  croft = (args: string[], options?: ExecOptions) => this.project.exec([...CROFT, ...args], options);

  sql = async (statement: string, database = "books") =>
    (await this.host.exec(["psql", "-U", "postgres", "-qAt", database, "-c", statement])).stdout.trim();

  /** Commits until the server stops. Returns the entries whose commit was acknowledged. */
  async commit(): Promise<{ id: number; time: number }[]> {
    const input = `INSERT INTO entries DEFAULT VALUES RETURNING id, extract(epoch FROM now()) \\watch interval=${1 / COMMITS_A_SECOND} count=6000\n`;
    const { stdout } = await this.host.exec(["psql", "-U", "postgres", "-qAt", "books"], { input, mayFail: true });
    return [...stdout.matchAll(/^(\d+)\|([\d.]+)\n/gm)].map(([, id, time]) => ({ id: Number(id), time: Number(time) }));
  }

  /** The same, until the server loses its power and its data volume after that many commits. */
  async commitUntilLost(least: number) {
    const count = async () => Number(await this.sql("SELECT count(*) FROM entries"));
    const before = await count();
    const committing = this.commit();
    await eventually(async () => (await count()) >= before + least);
    await loseServers([this.host], ["data"]);
    return committing;
  }

  ids = async () => (await this.sql("SELECT id FROM entries ORDER BY id")).split("\n").map(Number);
}
