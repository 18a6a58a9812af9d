// Why an import fails, and what to do about it.
import { CroftError } from "../../components/core/errors";

/** A dump that cannot be imported, as can be told without running it. */
export class BadDump extends CroftError {}

export const AS_SUPERUSER = "as root on the host, in psql -U postgres (croft-svc-SERVICE-psql on a shared server)";

export const DAMAGED =
  "it is cut short, or was damaged by docker exec -t or PowerShell's >: make it again with pg_dump --file FILE";

const LIST_IT = "list it in the database's extensions, with its Debian package in packages if it needs one";

/** The first that matches counts. */
const FIXES: [RegExp, string][] = [
  [
    /permission denied to create extension|extension "[^"]*" is not (available|installed)/,
    `${LIST_IT}, and run pulumi up`,
  ],
  [
    /role "[^"]*" does not exist/,
    "a policy names that role: add a user of that name to the database, and run pulumi up",
  ],
  [/password authentication failed/, "run pulumi up --refresh"],
  [
    /out of shared memory/,
    "raise max_locks_per_transaction under the service's settings, to twice its value or more, and run pulumi up; " +
      "or, if croft status says that new settings wait for a restart, run croft restart",
  ],
  [
    /No space left on device.*\ntar: /s,
    "the host's root disk is too small for the folder: make a dump in custom format",
  ],
  [/No space left on device/, "raise the service's dataSize, and run pulumi up"],
  [/unsupported version .* in file header/, "that pg_dump is newer than the server: make a plain dump"],
  [/does not support compression|not supported by this build/, "make the dump with --compress gzip, or a plain one"],
  [/^pg_restore: error|Segmentation fault/m, DAMAGED],
  [
    /invalid byte sequence for encoding/,
    "the text is not in the encoding that the dump names: make it again with pg_dump --encoding, and the one that it is in",
  ],
  [
    /collation "[^"]*" for encoding .* does not exist|could not create locale/,
    'the host lacks that locale: in the dump, use one of ICU, such as "en-US-x-icu" or provider = icu',
  ],
  [/binary upgrade mode/, "make the dump without --binary-upgrade"],
  [
    /publication "[^"]*" does not exist/,
    "that publication is the old provider's: take the statements that name it out of a plain dump",
  ],
  [
    /permission denied for (table|sequence|schema)/,
    "if that is an extension's, list the extension in the database's extensions, and run pulumi up",
  ],
  [
    /permission denied|must be (superuser|owner)|only superuser/,
    `the database's owner may not do that: take it out of a plain dump, and run it afterwards ${AS_SUPERUSER}`,
  ],
  [
    /(schema|relation|type|function) .* does not exist/,
    "the dump needs something that it does not hold, as one made with --schema, --table or --data-only may: " +
      "dump the whole database; or, if that is an extension's, list the extension in the database's extensions",
  ],
  [
    /duplicate key value/,
    "if the row is in an extension's table and from an earlier import, pass --replace; or else mend it in the old database",
  ],
  [
    /violates (foreign key|check) constraint/,
    "mend those rows in the old database; or, for rows alone, make a plain dump with --data-only --disable-triggers",
  ],
];

/** What psql has printed, with the dump's lines named as such. */
export const withLines = (text: string): string => text.replace(/^psql:<stdin>:(\d+):/gm, "Line $1:");

/** The output of a program that has failed, with a fix where one is known. */
export function explain(text: string): string {
  const error = text.slice(Math.max(0, text.search(/\b(ERROR|FATAL):/)));
  // Croft's own errors come with theirs.
  const [, cause, own] = /^([^]*)\nHINT: +fix: (.*)/.exec(text) ?? [];
  if (cause) return `${withLines(cause)}\n    fix: ${own}`;
  const [, fix] = FIXES.find(([pattern]) => pattern.test(error)) ?? [];
  return withLines(text) + (fix ? `\n    fix: ${fix}` : "");
}
