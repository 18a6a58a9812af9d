// Why an import fails, and what to do about it.
import { CroftError } from "../../components/core/errors";

/** A dump that cannot be imported, as can be told without running it. */
export class BadDump extends CroftError {}

export const AS_SUPERUSER = "as root on the host, in psql -U postgres (croft-svc-SERVICE-psql on a shared server)";

export const DAMAGED =
  "the dump is truncated, or was damaged by docker exec -t or PowerShell's >: create it again with pg_dump --file FILE";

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
  [
    /unsupported version .* in file header/,
    "the dump is from a pg_dump that is newer than the server: make a plain dump",
  ],
  [/does not support compression|not supported by this build/, "make the dump with --compress gzip, or a plain one"],
  [/^pg_restore: error|Segmentation fault/m, DAMAGED],
  [
    /invalid byte sequence for encoding/,
    "the text is not in the encoding that the dump names: create the dump again with pg_dump --encoding set to the text's actual encoding",
  ],
  [
    /collation "[^"]*" for encoding .* does not exist|could not create locale/,
    'the host lacks that locale: in the dump, use an ICU locale, such as "en-US-x-icu" or provider = icu',
  ],
  [/binary upgrade mode/, "make the dump without --binary-upgrade"],
  [
    /publication "[^"]*" does not exist/,
    "the publication belongs to the old provider: make a plain dump, and remove the statements that name it",
  ],
  [
    /permission denied for (table|sequence|schema)/,
    "if the object belongs to an extension, list the extension in the database's extensions, and run pulumi up",
  ],
  [
    /permission denied|must be (superuser|owner)|only superuser/,
    `the database's owner may not run this statement: remove it from a plain dump, and run it afterwards ${AS_SUPERUSER}`,
  ],
  [
    /(schema|relation|type|function) .* does not exist/,
    "the dump refers to an object that it does not contain, which can happen with --schema, --table or --data-only: " +
      "dump the whole database; or, if the object belongs to an extension, list the extension in the database's extensions",
  ],
  [
    /duplicate key value/,
    "if the row is in an extension's table and from an earlier import, pass --replace; otherwise correct the row in the old database",
  ],
  [
    /violates (foreign key|check) constraint/,
    "correct those rows in the old database; or, to import only rows, make a plain dump with --data-only --disable-triggers",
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
