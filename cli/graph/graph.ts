// What a config holds, and what uses what. It takes only names, types and counts from the config, and so no secret.
import type { LoadedConfig } from "../../components/config/load";
import { entryKey } from "../../components/core/names";
import { bucketsOf, referenceOf } from "../../components/s3/commands";
import { bucketKeyOf } from "../../components/scans/commands";
import { secretReferences } from "../../components/secrets/commands";
import {
  backedUpIn,
  backupBucketOf,
  planLinks,
  registry,
  type ServicesConfig,
} from "../../components/services/commands";

export type Kind = "server" | "service" | "database" | "bucket" | "connection" | "secret" | "scan";

export interface GraphNode {
  /** `<kind>:<name>`, as entries of different kinds may share a name. */
  id: string;
  kind: Kind;
  /** With its namespace, where that is not the platform's. */
  name: string;
  detail: string;
}

export interface GraphEdge {
  from: string;
  to: string;
  label: string;
}

export interface Graph {
  nodes: GraphNode[];
  edges: GraphEdge[];
}

type Config = LoadedConfig & ServicesConfig;

const LINKED = { services: "service", databases: "database", buckets: "bucket", secrets: "secret" } as const;
/** No entry can have this name. */
const AWS_BACKUPS = "backup at AWS";

const node = (kind: Kind, name: string, detail: string = kind): GraphNode => ({
  id: `${kind}:${name}`,
  kind,
  name,
  detail,
});
const edge = (from: string, to: string, label: string): GraphEdge => ({ from, to, label });
const backsUpToAws = ({ providers }: Config): boolean => providers.some(({ type }) => type === "backup_aws_s3");

function nodesOf(config: Config): GraphNode[] {
  const all = (kind: Kind, entries: readonly { name: string }[], detail?: string): GraphNode[] =>
    entries.map((entry) => node(kind, entryKey(entry, config.namespace), detail));
  return [
    ...config.servers.map(({ name }) => node("server", name)),
    ...config.services.map(({ name, type, instances }) =>
      node("service", name, typeof instances === "number" && instances > 1 ? `${instances} x ${type}` : type),
    ),
    ...all("database", config.externalDatabases, "external database"),
    ...all("bucket", bucketsOf(config.s3)),
    ...(backsUpToAws(config) ? [node("bucket", AWS_BACKUPS)] : []),
    ...all("connection", config.s3.connections, "S3 connection"),
    ...all("secret", config.secrets),
    ...all("secret", config.databaseSecrets, "database login"),
    ...all("scan", config.scans.runs),
  ];
}

/** To the secrets that `${secret:NAME/KEY}` names anywhere in a value. */
const secretEdges = (from: string, value: unknown): GraphEdge[] =>
  secretReferences(value).map(({ secret }) => edge(from, `secret:${secret}`, "reads"));

function serviceEdges(config: Config): GraphEdge[] {
  const types = registry(config.plugins);
  const { linksOf } = planLinks(config, types);
  return config.services.flatMap((service) => {
    const from = `service:${service.name}`;
    const source = types.services.get(service.type)?.shares?.(service);
    // Of the built-in types, only containers get the platform's variables.
    const shared = service.type === "docker" && config.environmentVars;
    const environmentVars = { ...shared, ...(service.environmentVars as object | undefined) };
    return [
      ...(typeof service.server === "string" ? [edge(from, `server:${service.server}`, "on")] : []),
      ...linksOf(service.name).map(({ candidate: { section, entry, kind, member } }) =>
        edge(from, `${LINKED[section]}:${entry}`, member === undefined ? "link" : `link to ${kind} ${member}`),
      ),
      ...(source === undefined ? [] : [edge(from, `service:${source}`, "shares")]),
      ...secretEdges(from, { ...service, environmentVars }),
    ];
  });
}

function backupEdges(config: Config): GraphEdge[] {
  const bucket = backupBucketOf(config);
  const target = bucket ? entryKey(bucket, config.namespace) : backsUpToAws(config) && AWS_BACKUPS;
  if (!target) return [];
  return backedUpIn(config).map((name) => edge(`service:${name}`, `bucket:${target}`, "backups"));
}

function bucketEdges({ s3, namespace }: Config): GraphEdge[] {
  const connections = new Set(s3.connections.map((entry) => entryKey(entry, namespace)));
  return bucketsOf(s3).flatMap((bucket) => {
    const name = bucket.connection && referenceOf(bucket.connection);
    if (!name) return [];
    const key = entryKey({ ...bucket, name }, namespace);
    const store = connections.has(key) ? `connection:${key}` : `service:${name}`;
    return edge(`bucket:${entryKey(bucket, namespace)}`, store, "in");
  });
}

function scanEdges(config: Config): GraphEdge[] {
  return config.scans.runs.flatMap((run) => {
    const [from, bucket] = [`scan:${entryKey(run, config.namespace)}`, bucketKeyOf(config, run)];
    return [
      ...(run.exposureOf ?? []).map((name) => edge(from, `service:${name}`, "scans")),
      ...(bucket === undefined ? [] : [edge(from, `bucket:${bucket}`, "results")]),
      ...secretEdges(from, run),
    ];
  });
}

export function graphOf(loaded: LoadedConfig): Graph {
  const config = { ...loaded, environment: loaded.environment ?? "default" };
  const nodes = nodesOf(config);
  const ids = new Set(nodes.map(({ id }) => id));
  const logins = config.databaseSecrets.map((entry) =>
    edge(`secret:${entryKey(entry, config.namespace)}`, `service:${entry.service}`, "login"),
  );
  // A `${secret:path}` that names no generated secret is a stack's setting, and has no node.
  const edges = [
    ...config.servers.flatMap((server) => secretEdges(`server:${server.name}`, server)),
    ...serviceEdges(config),
    ...backupEdges(config),
    ...bucketEdges(config),
    ...logins,
    ...scanEdges(config),
  ].filter(({ to }) => ids.has(to));
  return { nodes, edges: [...new Map(edges.map((one) => [JSON.stringify(one), one])).values()] };
}
