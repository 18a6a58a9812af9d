// Databases that cross the platform's edge: one that is elsewhere, and one that pods use.
import { z } from "zod";
import { hostOrAddress } from "../../core/schema/domain-name";
import {
  exclusive,
  certificatePem,
  checked,
  dnsName,
  duration,
  input,
  metadataShape,
  name,
  object,
} from "../../core/schema/parts";
import { port, scopeShape, secretText, text, textWhere } from "../../core/schema/parts";
import { checkExternal, SSL_MODES } from "./external-variables";

const externalShape = {
  /**
   * The connection URL in libpq's format: `postgresql://USER:PASSWORD@HOST:PORT/DATABASE`. It is stored as a secret,
   * and its query parameters are kept.
   */
  url: secretText.optional(),
  /** The server's host name or address. Use it instead of `url`. */
  host: input(hostOrAddress).optional(),
  /**
   * With `host`: the server's port.
   * @default 5432
   */
  port: input(port).optional(),
  /** With `host`: the database's name. */
  database: input(text).optional(),
  /** With `host`: the user to log in as. */
  user: input(text).optional(),
  /** The password, with `host` or with a `url` that has no password. */
  password: secretText.optional(),
  /**
   * libpq's `sslmode`.
   * @default the URL's, or else `verify-full`
   */
  sslmode: z.enum(SSL_MODES).optional(),
  /**
   * The PEM certificate of the CA that signed the server's certificate.
   * @default the public CAs in the container's image
   */
  ca: input(certificatePem).optional(),
};

export type ExternalConfig = z.output<z.ZodObject<typeof externalShape>>;

const check = (config: ExternalConfig) => {
  const problems = exclusive(config, ["url", "host"], true);
  return problems.length > 0 ? problems : checkExternal(config);
};

export const externalDatabaseSchema = checked(object(externalShape), check);

/** An entry of `externalDatabases`. */
export const externalDatabaseEntry = checked(
  object({
    /** The name that `links` use for the database. */
    name,
    ...externalShape,
  }),
  check,
);
export type ExternalDatabaseEntry = z.output<typeof externalDatabaseEntry>;

const secretShape = {
  ...metadataShape,
  /**
   * One of the service's databases.
   * @default the user's, or else the only one
   */
  database: text.optional(),
  /**
   * One of the database's `users`.
   * @default its owner
   */
  user: text.optional(),
  /**
   * How long the old password keeps working after a rotation. If set, the Secret gets its own logins, with the rights
   * of `user`.
   * @default none: the Secret holds the user's password, which stops working as soon as it rotates
   */
  overlap: duration.optional(),
  /**
   * The path at which pods mount the CA's certificate. `DATABASE_URL` and `DATABASE_CA_FILE` refer to this path.
   * @default /etc/croft/<name>/ca.crt
   */
  caFile: textWhere(
    /^(\/[\w-][\w.-]*){2,}$/,
    "must be the absolute path of a file in a folder, in letters, digits, dots, hyphens and underscores",
    "use one such as /etc/database/ca.crt",
  ).optional(),
};

export const databaseSecretSchema = object({
  ...secretShape,
  ...scopeShape,
  /**
   * The Secret's name.
   * @default the component's name
   */
  name: dnsName.optional(),
  /** The Kubernetes namespace. */
  namespace: input(name),
});

/** An entry of `databaseSecrets`. */
export const databaseSecretEntry = object({
  /** The Secret's name. */
  name: dnsName,
  /** The name of a `postgresql` service. */
  service: name,
  ...secretShape,
});
export type DatabaseSecretEntry = z.output<typeof databaseSecretEntry>;
