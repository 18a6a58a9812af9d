// An entry of a PostgreSQL service's `databases`.
import { z } from "zod";
import type { Problem } from "../../core/errors";
import { object, textWhere } from "../../core/schema/parts";
import { revision } from "../store-schema";

// PostgreSQL cuts names at 63 bytes, and the roles that Croft derives from a database's name need room.
const sqlName = textWhere(
  /^[a-z0-9][a-z0-9._-]{0,56}$/,
  "must be at most 57 lower-case letters, digits, dots, hyphens and underscores",
  "use a name such as my-app",
).refine((name) => !/^(pg_.*|postgres|template[01]|public|none)$/.test(name), {
  error: "must not be a name that PostgreSQL reserves",
  params: { fix: "choose another" },
});

const user = object({
  /** The user's login name. It must be unique on the server. */
  name: sqlName,
  /**
   * Whether the user has the full rights of the database's owner.
   * @default false
   */
  admin: z.boolean().default(false),
  /**
   * Whether it may select from all tables, future ones included.
   * @default false
   */
  read: z.boolean().default(false),
  /**
   * Whether it may insert, update and delete in all tables, and use sequences. A `WHERE` needs `read` too.
   * @default false
   */
  write: z.boolean().default(false),
  /** Any text. Changing it gives this user a new password. */
  revision: revision.optional(),
});

const extensionName = textWhere(/^[a-z0-9_-]{1,63}$/, "must be an extension's name", "use one such as pgcrypto");

const placedExtension = object({
  /** The extension's name. */
  name: extensionName,
  /**
   * The schema to install the extension in. Croft creates the schema for the database's owner, and moves the extension
   * if it is in another schema.
   */
  schema: textWhere(
    /^(?!pg_|information_schema$)[a-z_][a-z0-9_]{0,62}$/,
    "must be a schema's name, of lower-case letters, digits and underscores, and not one that PostgreSQL reserves",
    "use one such as extensions",
  ),
});

/** ICU takes any tag, and would sort by its root order for a language that it does not know. */
function isLocale(tag: string): boolean {
  try {
    return /^und(-|$)/.test(new Intl.Locale(tag).toString()) || Intl.DateTimeFormat.supportedLocalesOf(tag).length > 0;
  } catch {
    return false;
  }
}

export const database = object({
  /** The name of the database, and of the user that owns it. */
  name: sqlName,
  /**
   * The database's previous name. The database and its owner are renamed, and the data is kept. Keep this key for as
   * long as you may restore a backup from before the rename.
   */
  renamedFrom: sqlName.optional(),
  /**
   * Additional users of the database.
   * @example users: [{ name: "reports", read: true }]
   */
  users: z.array(user).default([]),
  /**
   * The extensions to create in the database. Each is a name, which uses the schema `public`, or `{ name, schema }`.
   * Removing an extension from the list does not drop it.
   * @example extensions: ["pg_trgm", { name: "pgcrypto", schema: "extensions" }]
   */
  extensions: z
    .array(z.union([extensionName, placedExtension], { error: "write a name such as pgcrypto, or { name, schema }" }))
    .default([]),
  /**
   * The ICU locale that the database sorts text by, such as `de-DE`. It needs PostgreSQL 15 or later, and cannot be
   * changed later.
   * @default by code point, as C.UTF-8 does
   */
  locale: textWhere(isLocale, "must be a language tag that ICU knows", "write it like de-DE or en-US").optional(),
  /**
   * What happens when the entry is removed: `retain` keeps the data and disables the owner's login, and `drop` drops
   * the database.
   * @default retain
   */
  onDelete: z.enum(["retain", "drop"]).default("retain"),
});

export type DatabaseConfig = z.output<typeof database>;

export function checkDatabase({ locale, extensions }: DatabaseConfig, majorVersion: number): Problem[] {
  const names = extensions.map((entry) => (typeof entry === "string" ? entry : entry.name));
  const twice = extensions.flatMap((entry, index) =>
    typeof entry !== "string" && names.filter((name) => name === entry.name).length > 1
      ? [{ path: ["extensions", index], message: `"${entry.name}" is listed twice`, fix: "remove one of the two" }]
      : [],
  );
  const tooOld = { path: ["locale"], message: "needs PostgreSQL 15 or later", fix: "raise majorVersion, or remove it" };
  return [...twice.slice(0, 1), ...(locale !== undefined && majorVersion < 15 ? [tooOld] : [])];
}
