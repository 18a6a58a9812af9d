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
  /** The name to log in with. It is unique on the server. */
  name: sqlName,
  /**
   * Whether it acts as the database's owner, which may do anything in it.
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
  /** The schema to have it in, which is created for the database's owner. An extension that is elsewhere is moved. */
  schema: textWhere(
    /^(?!pg_|information_schema$)[a-z_][a-z0-9_]{0,62}$/,
    "must be a schema's name, of lower-case letters, digits and underscores, and none of PostgreSQL's own",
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
   * Its earlier name. The database and its owner are then renamed, and keep the data. Leave this in place for as long as a
   * backup from before may be restored.
   */
  renamedFrom: sqlName.optional(),
  /** Further users. */
  users: z.array(user).default([]),
  /** Extensions to create in it: each a name, for `public`, or `{ name, schema }`. One that is removed from this list stays in the database. */
  extensions: z
    .array(z.union([extensionName, placedExtension], { error: "write a name such as pgcrypto, or { name, schema }" }))
    .default([]),
  /**
   * The ICU locale by which it sorts text, such as `de-DE`. It needs PostgreSQL 15 or later, and cannot be changed.
   * @default by code point, as C.UTF-8 does
   */
  locale: textWhere(isLocale, "must be a language tag that ICU knows", "write it like de-DE or en-US").optional(),
  /**
   * What removing the entry does: `retain` the data and lock its owner out, or `drop` the database.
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
