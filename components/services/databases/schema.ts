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
  /** In libpq's form: `postgresql://USER:PASSWORD@HOST:PORT/DATABASE`. It is a secret. Its parameters are kept. */
  url: secretText.optional(),
  /** In the place of `url`: the server's name or address. */
  host: input(hostOrAddress).optional(),
  /**
   * Beside `host`.
   * @default 5432
   */
  port: input(port).optional(),
  /** Beside `host`: the database's name. */
  database: input(text).optional(),
  /** Beside `host`: the name to log in with. */
  user: input(text).optional(),
  /** Beside `host`, or a `url` that has none. */
  password: secretText.optional(),
  /**
   * As libpq means it.
   * @default the URL's, or else `verify-full`
   */
  sslmode: z.enum(SSL_MODES).optional(),
  /**
   * The certificate, in PEM form, of the CA that signed the server's.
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
    /** What `links` call it. */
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
   * How long the old password goes on working after a rotation. The Secret then has logins of its own, with that user's rights.
   * @default none: it holds the user's own password, which has no overlap
   */
  overlap: duration.optional(),
  /**
   * Where pods mount the CA's certificate, which `DATABASE_URL` and `DATABASE_CA_FILE` name.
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
