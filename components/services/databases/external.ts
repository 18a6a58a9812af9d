import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { refuse } from "../../core/errors";
import { Component } from "../../core/pulumi/component";
import type { Grant, Linkable, LinkTarget } from "../links/link";
import { DATABASE_VARIABLES } from "../links/variables";
import { checkExternal, externalVariables, type KnownExternal } from "./external-variables";
import { type ExternalConfig, externalDatabaseSchema } from "./schema";

export type ExternalDatabaseArgs = z.input<typeof externalDatabaseSchema> & {
  /** Not supported, because this component creates no resources. */
  transform?: never;
};

/**
 * A PostgreSQL database that Croft does not manage, for services to link to. Croft never connects to it.
 *
 * @example
 * const crm = new ExternalDatabase("crm", { url: config.requireSecret("crmUrl"), ca: fs.readFileSync("ca.pem", "utf8") });
 * new DockerService("web", { image: "registry.example/shop:1.4", links: [crm] });
 */
export class ExternalDatabase extends Component implements Linkable {
  readonly #config: ExternalConfig;
  readonly #known: pulumi.Output<KnownExternal>;

  constructor(name: string, args: ExternalDatabaseArgs, opts?: pulumi.ComponentResourceOptions) {
    super("ExternalDatabase", name, opts);
    const { ca, ...rest } = (this.#config = this.validate(externalDatabaseSchema, args));
    this.#known = pulumi.secret(rest).apply((known) => {
      refuse(this.subject, checkExternal({ ...known, ca }));
      return known;
    });
    this.registerOutputs({});
  }

  linkTargets(): LinkTarget[] {
    return [{ kind: "database", name: this.componentName, grant: ({ caFile }) => this.#grant(caFile) }];
  }

  #grant(caFile: string): Grant {
    const { ca, host, user, database } = this.#config;
    const all = this.#known.apply((known) => externalVariables(known, ca === undefined ? undefined : caFile));
    const variables = DATABASE_VARIABLES.map((name) => {
      const value = all.apply((known) => known[name]);
      // A secret is struck from logs, which a port or a database's name must not be.
      return [name, /_(URL|PASSWORD)$/.test(name) ? value : pulumi.unsecret(value)];
    });
    // Parts that were given stay as secret as they were.
    const given = host !== undefined && { DATABASE_HOST: host, DATABASE_USER: user, DATABASE_NAME: database };
    return { variables: { ...(Object.fromEntries(variables) as Grant["variables"]), ...(given as object) }, ca };
  }
}
