// A platform on shared servers in the booted sandbox, whose config a test changes from one `up` to the next.
import { s3Client } from "./s3";
import { program } from "./shop";
import {
  buildImage,
  createProject,
  CROFT,
  eventually,
  type ExecOptions,
  guest,
  hostSettings,
  request,
  type RunOptions,
  sandboxEnv,
  served,
} from "./system";

const cgi = (body: string) => `#!/bin/sh\nprintf 'Content-Type: text/plain\\r\\n\\r\\n'\n${body}\n`;

/** An app that runs the SQL that it is sent in its linked database, and that answers /cgi-bin/slow once /tmp/go exists. */
export const sqlImage = () =>
  buildImage("sql:1", {
    packages: ["postgresql-client-17"],
    files: {
      "/www/index.html": "up",
      "/www/cgi-bin/sql": cgi('head -c "$CONTENT_LENGTH" | /usr/lib/postgresql/17/bin/psql "$DATABASE_URL" -qAt 2>&1'),
      "/www/cgi-bin/slow": cgi(
        "touch /tmp/asked; timeout 300 sh -c 'until [ -e /tmp/go ]; do sleep 0.2; done' && echo done",
      ),
    },
    command: ["httpd", "-f", "-p", "8080", "-h", "/www"],
  });

export const SITE = { type: "docker", endpoints: [{ containerPort: 8080 }], stopGracePeriod: "1s" };
export const SMALL = { dataSize: 10, backupSize: 10 };
export const ADD_ORDERS = `CREATE TABLE IF NOT EXISTS orders (id serial PRIMARY KEY, note text);
  INSERT INTO orders (note) SELECT md5(random()::text) FROM generate_series(1, 1000)`;
export const SUM_ORDERS = "SELECT count(*), md5(string_agg(id || note, ',' ORDER BY id)) FROM orders";

export class Tenants {
  readonly project;
  /** By name. A test edits these. */
  servers: Record<string, object> = { main: SMALL };
  services: Record<string, Record<string, unknown>> = {};
  /** More top-level keys. */
  more: object = {};

  constructor(
    readonly name: string,
    env: NodeJS.ProcessEnv = {},
  ) {
    this.project = createProject({ name, files: { "index.js": program }, env });
  }

  write(): void {
    const listed = (entries: Record<string, object>) => Object.entries(entries).map(([name, it]) => ({ name, ...it }));
    const hosts = { ...hostSettings, minHealthyTime: "2s" };
    const config = { name: this.name, rootDomain: `${this.name}.test`, hosts, ...this.more };
    const entries = { servers: listed(this.servers), services: listed(this.services) };
    this.project.write({ "cloud.yaml": JSON.stringify({ ...config, ...entries }) });
  }

  up(options?: RunOptions) {
    this.write();
    return this.project.up(options);
  }

  change(service: string, keys: object, options?: RunOptions) {
    Object.assign(this.services[service], keys);
    return this.up(options);
  }

  croft = (args: string[], options?: ExecOptions) => this.project.exec([...CROFT, ...args], options);
  host = (server: string) => guest(`${this.name}-test-${server}-0`);
  url = (service: string, path = "") => `https://${service}.test.${this.name}.test/${path}`;
  get = async (service: string, path?: string) => (await served(this.url(service, path))).text.trim();
  post = async (service: string, path: string, body: string) =>
    (await request(this.url(service, path), { body })).text.trim();

  /** Through the app of `sqlImage`. */
  async sql(service: string, statement: string): Promise<string> {
    await this.get(service);
    return this.post(service, "cgi-bin/sql", statement);
  }

  /** A client with the admin key of an `s3` service. */
  async store(service: string) {
    const { credentials } = await this.project.outputs<{ credentials: Record<string, object> }>();
    const url = `https://s3.${this.name}-test-${service}-0.${this.name}.test`;
    await eventually(() => request(url).catch(() => undefined));
    return s3Client({ url, region: "garage", ca: sandboxEnv.CROFT_SANDBOX_CA, ...credentials[service] });
  }

  inContainer = (server: string, service: string, script: string) =>
    this.host(server).exec(["docker", "exec", `app-svc-${service}`, "sh", "-c", script], { mayFail: true });

  /** Those of the `ADDRESS:PORT`s that take a connection from a service's container. */
  async reached(server: string, service: string, targets: string[]): Promise<string[]> {
    const probes = targets.map((it) => `{ nc -w 3 ${it.replace(":", " ")} -e true && echo ${it}; } &`);
    const { stdout } = await this.inContainer(server, service, `${probes.join(" ")} wait`);
    return stdout.split("\n").filter(Boolean).sort();
  }

  async variables(server: string, service: string): Promise<Record<string, string>> {
    const { stdout } = await this.inContainer(server, service, "env");
    return Object.fromEntries(stdout.split("\n").map((line) => line.split(/=(.*)/)));
  }
}
