// Compares the sort order that a dump names with a database's.

/** How a database sorts: an ICU locale or one of the C library's. Undefined is by code point. */
export type Order = string | undefined;

export const orderNamed = (locale: string): Order =>
  /^(C|POSIX|C\.UTF-?8|PG_UNICODE_FAST)$/i.test(locale) ? undefined : locale;

/** The order in a `CREATE DATABASE`, if that has one. */
export function orderIn(statement: string): { order: Order; rules: boolean } | undefined {
  const options = new Map(
    Array.from(statement.matchAll(/\b(\w+)\s*=\s*(?:'((?:[^']|'')*)'|(\w+))/g), ([, key = "", quoted, bare]) => [
      key.toUpperCase(),
      quoted ?? bare,
    ]),
  );
  const provider = options.get("LOCALE_PROVIDER")?.toLowerCase();
  if (provider === "builtin") return { order: undefined, rules: false };
  const locale = options.get(provider === "icu" ? "ICU_LOCALE" : "LC_COLLATE") ?? options.get("LOCALE");
  return locale === undefined ? undefined : { order: orderNamed(locale), rules: options.has("ICU_RULES") };
}

/** `en_US.UTF-8` as `en-US`. Windows' names, and ICU's old way to write options, have none. */
function tagOf(locale: string): string | undefined {
  const tag = locale.replace(/\.[\w-]+(@euro)?$|@euro$/, "").replaceAll("_", "-");
  return /^[a-z]{2,3}(-[a-z\d]{1,8})*$/i.test(tag) ? tag : undefined;
}

const keyOf = (order: Order): string | undefined => order && (tagOf(order) ?? order).toLowerCase();
const described = (order: Order): string => (order === undefined ? "by code point" : `as ${order}`);

/** What to tell the user, where the two differ. */
export function compareOrders(statement: string, database: string, present: Order): string | undefined {
  const named = orderIn(statement);
  if (!named) return undefined;
  const effect = "so ORDER BY and comparisons of text can give other results.";
  if (named.rules) {
    return (
      `The dump's database sorts by custom ICU rules, which "${database}" lacks, ${effect}\n` +
      "    fix: create a collation with those rules, and give it to the columns that need it"
    );
  }
  const { order } = named;
  if (keyOf(order) === keyOf(present)) return undefined;
  const tag = order && tagOf(order);
  const line =
    order === undefined ? "no locale" : tag ? `"locale: ${tag}"` : `its language's tag, as in "locale: en-US"`;
  return (
    `The dump's database sorts text ${described(order)}, and "${database}" ${described(present)}, ${effect}\n` +
    `    fix: to keep the dump's order, add a new database with ${line}, run pulumi up, import into the new database, and link to it`
  );
}
