import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import type { Problem } from "../../core/errors";
import { shorten, toLabel } from "../../core/names";
import { compact } from "../../core/values";
import type { HostGroup } from "../../hosts/group";
import type { Host } from "../../hosts/host";
import { groupOf } from "../../hosts/own-group";
import { originalName } from "../../hosts/placement";
import { FLEET_CHILDREN } from "../../hosts/servers";
import { byName, placesIn } from "../../hosts/shared/declare";
import { slotFor } from "../../hosts/slot";
import { HostStep } from "../../hosts/ssh/host-step";
import { GeneratedSecret } from "../../secrets/generated-secret";
import { planBackups } from "../backup/plan";
import type { ServiceSummary } from "../contract";
import { declareCredential, type Succession } from "../credential";
import { type Login, resolveLogin } from "../databases/login";
import { declareFleet, type Fleet, summarize } from "../fleet";
import type { HeldCluster } from "../holdings";
import type { Consumer, Grant, LinkTarget } from "../links/link";
import { type DATABASE_VARIABLES, databaseUrl, jdbcUrl, SSL_MODE } from "../links/variables";
import { type StoreArgs, StoreService } from "../store";
import { postgresqlPlaces } from "./places";
import type { ClusterProps, DatabaseProps, LoginProps, User, UserProps } from "./props";
import type { DatabaseConfig } from "./database-schema";
import { type PostgresqlConfig, postgresqlServiceSchema } from "./schema";
import { postgresqlData, postgresqlWorkload } from "./workload";

type Variables = Record<(typeof DATABASE_VARIABLES)[number], pulumi.Input<string>>;

/** Who gets a user of its own. */
type OwnLogin = Pick<Consumer, "service" | "name"> & Omit<Succession, "dependsOn">;
type LinkArgs = OwnLogin & Succession & { caFile: string; revision?: string | number };
type LinkLogin = { variables: Variables; step: pulumi.Resource };

export interface PostgresqlServiceArgs extends Omit<z.input<typeof postgresqlServiceSchema>, "server">, StoreArgs {}

/**
 * PostgreSQL on a dedicated or shared Hetzner server, with its data on a protected volume. Only linked services reach it.
 *
 * @example
 * const db = new PostgresqlService("db", { group, databases: [{ name: "shop", users: [{ name: "bi", read: true }] }] });
 * new DockerService("web", { group, image: "registry.example/shop:1.4", links: [db] });
 * export const password = db.credentials["bi/password"];
 */
export class PostgresqlService extends StoreService {
  /** Its address on the private network. */
  readonly host: string;
  readonly port: number;
  /** The certificate, in PEM form, of the CA that signed the server's. */
  readonly ca: pulumi.Output<string>;
  readonly summary: pulumi.Output<ServiceSummary>;
  readonly nodes: Fleet & { group: HostGroup };
  readonly #config: PostgresqlConfig;
  readonly #group: HostGroup;
  readonly #host: Host;
  /** What sets each user's password. */
  readonly #steps = new Map<string, pulumi.Resource>();

  constructor(name: string, args: PostgresqlServiceArgs = {}, opts?: pulumi.ComponentResourceOptions) {
    super("PostgresqlService", name, opts, true);
    const { subject } = this;
    const { group: shared, ...rest } = byName(subject, args);
    const valid = this.validate(postgresqlServiceSchema, rest, FLEET_CHILDREN);
    const config = (this.#config = { ...valid, name: valid.name ?? toLabel(name) });
    const group = (this.#group = groupOf({ name, subject, config }, shared, this));
    this.host = placesIn(group, config)[0]?.privateAddress as string;
    const slot = slotFor(config);
    this.port = postgresqlPlaces(slot).port;

    const { ca, ...tls } = this.#declareTls(name);
    this.ca = ca;
    const { archiveTimeout } = planBackups(config, group.settings.hosts?.backup);
    const fleet = declareFleet(
      name,
      {
        ...{ subject, group, config, named: false, transform: args.transform },
        data: postgresqlData(slot, config),
        workload: ({ backedUp }) => postgresqlWorkload(slot, config, tls, backedUp ? archiveTimeout : undefined),
      },
      this,
    );
    this.#host = fleet.hosts[0] as Host;
    const cluster = this.#declareCluster(name);
    for (const database of config.databases) this.#declareDatabase(name, database, cluster);

    this.summary = summarize("postgresql", fleet, []);
    this.nodes = { ...fleet, group };
    this.finish({ summary: this.summary });
  }

  /** One of its databases, for `links`. */
  database(name: string): LinkTarget {
    return this.member("database", name);
  }

  /**
   * For `DatabaseSecret`: the variables of an owner or a user, and the step after which they work. With `own`, they are those of
   * a link with the same rights.
   */
  login(wanted: Partial<Login>, caFile: string, own?: OwnLogin): LinkLogin | Problem {
    const login = resolveLogin(this.#config, wanted);
    if ("message" in login) return login;
    const { database, user } = login;
    const step = this.#steps.get(user) as pulumi.Resource;
    const password = this.credentials[`${user}/password`] as pulumi.Output<string>;
    if (!own) return { variables: this.#variables(database, user, password, caFile), step };
    const listed = this.#config.databases.flatMap(({ users }) => users).find(({ name }) => name === user);
    const { admin = true, read = false, write = false, revision } = listed ?? {};
    return this.#declareLink({ database, admin, read, write }, { ...own, caFile, dependsOn: [step], revision });
  }

  #declareTls(name: string): Record<"ca" | "certificate" | "key", pulumi.Output<string>> {
    const common = {
      ...this.#group.scope,
      keys: ["tls"],
      format: "certificate" as const,
      commonName: originalName(this.#config),
    };
    const authority = { ...common, isCa: true, commonName: `${common.commonName.slice(0, 60)} CA` };
    const ca = new GeneratedSecret(`${name}-ca`, authority, { parent: this });
    const server = new GeneratedSecret(
      `${name}-tls`,
      {
        ...common,
        // Only `pulumi up` renews it, and a host must keep working without.
        validity: "5y",
        // Loopback is where a tunnel shows the server.
        dnsNames: ["localhost"],
        ipAddresses: [this.host, "127.0.0.1"],
        issuer: "ca",
        issuers: { ca },
      },
      { parent: this },
    );
    return {
      ca: pulumi.unsecret(server.value("ca.crt")),
      certificate: pulumi.unsecret(server.value("tls.crt")),
      key: server.value("tls.key"),
    };
  }

  #declareCluster(name: string): pulumi.Resource {
    const { majorVersion, upgradeFrom, protect = this.#group.settings.protect } = this.#config;
    const held: HeldCluster = { server: this.#host.name, majorVersion, upgradeFrom, protected: protect };
    this.note("clusters", held);
    const versions = { majorVersion, ...(upgradeFrom && { upgradeFrom }) };
    return new HostStep<ClusterProps>("PostgresqlCluster", `${name}-cluster`, this.#host, versions, { parent: this });
  }

  #password(name: string, parent: pulumi.Resource, revision?: string | number): pulumi.Output<string> {
    const { revokeAtOnce, ...rotation } = this.#config.rotation;
    const args = { ...this.#group.scope, ...rotation, keys: [{ name: "password", revision }] };
    return new GeneratedSecret(name, args, { parent }).value("password");
  }

  #declareDatabase(name: string, config: DatabaseConfig, cluster: pulumi.Resource): void {
    const { name: database, renamedFrom, locale, onDelete } = config;
    const extensions = config.extensions.map((entry) => (typeof entry === "string" ? entry : entry.name));
    const placed = config.extensions.filter((entry) => typeof entry !== "string");
    const schemas = Object.fromEntries(placed.map(({ name, schema }) => [name, schema]));
    const { revokeAtOnce } = this.#config.rotation;
    const password = this.#password(`${name}-database-${database}`, this);
    const step = new HostStep<DatabaseProps>(
      "PostgresqlDatabase",
      `${name}-database-${database}`,
      this.#host,
      { database, password, extensions, schemas, onDelete, revokeAtOnce, ...compact({ renamedFrom, locale }) },
      { parent: this, dependsOn: [cluster] },
    );
    this.#steps.set(database, step);
    this.credentials[`${database}/password`] = step.after(password);
    for (const { name: user, revision, ...rights } of config.users) {
      const own = this.#password(`${name}-user-${user}`, this, revision);
      const props = { database, user, kind: "user", ...rights, password: own, revokeAtOnce } as const;
      const opts = { parent: this, dependsOn: [step] };
      const set = new HostStep<UserProps>("PostgresqlUser", `${name}-user-${user}`, this.#host, props, opts);
      this.#steps.set(user, set);
      this.credentials[`${user}/password`] = set.after(own);
    }
    this.offer(
      {
        kind: "database",
        name: this.#config.name,
        renamedFrom: this.#config.renamedFrom,
        member: database,
        listener: { group: this.#group, hosts: [this.#host], port: this.port },
        grant: (consumer) => this.#grant(database, step, consumer),
      },
      { renamedFrom, locale },
    );
  }

  /** Each link has a user of its own, so that removing it revokes something. */
  #grant(database: string, step: pulumi.Resource, { access = "admin", releases, ...consumer }: Consumer): Grant {
    const rights = { database, admin: access === "admin", read: access !== "admin", write: access === "write" };
    const { variables } = this.#declareLink(rights, { ...consumer, users: releases, dependsOn: [step] });
    return { variables, ca: this.ca };
  }

  #declareLink(rights: Pick<User, "database" | "admin" | "read" | "write">, link: LinkArgs): LinkLogin {
    const { service, name, parent, dependsOn, caFile } = link;
    const user = shorten(`${service}.${rights.database}`, 63);
    const password = this.#password(name, parent, link.revision);
    const asked = { user, password, login: undefined };
    const choice = new HostStep<LoginProps>("PostgresqlLogin", `${name}-login`, this.#host, asked, {
      parent,
      dependsOn,
    });
    // Mocks run no provider.
    const login = choice.output("login").apply((chosen) => chosen ?? user);
    const { revokeAtOnce } = this.#config.rotation;
    const props = { ...rights, user, login, password, kind: "link", revokeAtOnce } as const;
    const step = declareCredential<UserProps>(["PostgresqlUser", "PostgresqlOldLogins"], name, this.#host, props, link);
    return { variables: this.#variables(rights.database, login, step.after(password), caFile), step };
  }

  #variables(database: string, user: pulumi.Input<string>, password: pulumi.Output<string>, caFile: string): Variables {
    const parts = { host: this.host, port: String(this.port), name: database, caFile };
    const url = pulumi.all([user, password]).apply(([user, password]) => databaseUrl({ ...parts, user, password }));
    return {
      DATABASE_URL: url,
      DATABASE_JDBC_URL: url.apply(jdbcUrl),
      DATABASE_HOST: parts.host,
      DATABASE_PORT: parts.port,
      DATABASE_NAME: database,
      DATABASE_USER: user,
      DATABASE_PASSWORD: password,
      DATABASE_SSLMODE: SSL_MODE,
      DATABASE_CA_FILE: caFile,
    };
  }
}
