// Makes a plain dump fit to run as a database's owner, inside one transaction. Every line keeps its number.
import { escapeLiteral } from "pg";
import { BadDump } from "./explain";
import { Extensions, type Offer } from "./extensions";
import { Settings } from "./settings";
import { copiesIn, legible, NAME, nameOf, type Piece, Splitter, type Statement } from "./statements";

const TRAILER = "-- PostgreSQL database dump complete";

const LEFT_OUT = [
  // The roles of the other server. That not everyone may run a function is worth keeping.
  /^ALTER .* OWNER TO \S+;$/i,
  /^(GRANT|ALTER DEFAULT PRIVILEGES|(RE)?SET (SESSION AUTHORIZATION|ROLE))\b/i,
  /^REVOKE (?!.* ON (FUNCTION|PROCEDURE) .* FROM PUBLIC;$)/i,
  // What the database has already, or only a superuser may do.
  /^((ALTER|DROP|COMMENT ON|SECURITY LABEL FOR \S+ ON) DATABASE|COMMENT ON EXTENSION|SET default_tablespace)\b/i,
  /^UPDATE pg_catalog\.pg_database SET datistemplate\b/i,
  // The event trigger itself is left out, or has failed.
  /^(ALTER|COMMENT ON) EVENT TRIGGER\b/i,
  // Versions before 17 lack it.
  /^SET transaction_timeout\b/i,
  // The import ends with ANALYZE.
  /^SELECT \* FROM pg_catalog\.pg_restore_(relation|attribute|extended)_stats\(/i,
  // pg_dump puts these around large objects.
  /^(BEGIN|COMMIT);$/i,
];

/** What `pg_dump --clean` starts with. There is nothing to clean by then. */
const CLEANING =
  /^(DROP |ALTER .* DROP |CREATE OR REPLACE VIEW \S+ AS SELECT( NULL::(?!.* FROM )|;)|SELECT pg_catalog\.lo_unlink\()/i;
const PREAMBLE = /^(SET |SELECT pg_catalog\.set_config\()/i;
const ROWS = /^(COPY |INSERT INTO |SELECT pg_catalog\.setval\(|ALTER TABLE \S+ DISABLE TRIGGER ALL;)/i;
/** pg_dump writes each extension before these. */
const BODY = /^(CREATE (UNLOGGED )?TABLE |SELECT pg_catalog\.lo_open\()/i;

const FILLED_TABLE = new RegExp(String.raw`^(?:COPY|INSERT\s+INTO)\s+(${NAME}(?:\.${NAME})?)`, "i");
const COMMENTED_SCHEMA = new RegExp(String.raw`^COMMENT\s+ON\s+SCHEMA\s+(${NAME})`, "i");
/** The functions with which Heroku and Supabase run their service. */
const PROVIDERS_OWN =
  /\bEXECUTE (FUNCTION|PROCEDURE) ("?_heroku"?\.|"?extensions"?\."?(grant_pg_\w+_access|pgrst_\w+_watch|set_graphql_placeholder)\b)/;
/** In these, a byte of a character can look like a backslash. */
const AMBIGUOUS_ENCODING = /^SET client_encoding\W+(SJIS|SHIFT_JIS_2004|BIG5|GBK|GB18030|UHC|JOHAB)\b/i;

const countLines = (text: string): number => {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
};
const blank = (text: string): string => "\n".repeat(countLines(text));

/** The database that a dump goes into. */
export interface Destination extends Offer {
  /** The schemas that are not the owner's. */
  foreignSchemas: string[];
}

export class Filter {
  /** Whether pg_dump's last comment has come, and no statement since. */
  complete = false;
  /** Whether it makes objects, or only fills tables that exist. Known from its first table or row on. */
  holds: "objects" | "rows" | undefined;
  /** Its `CREATE DATABASE`. */
  creation: string | undefined;
  hasRowSecurity = false;
  readonly settings = new Settings();
  readonly extensions: Extensions;
  readonly warnings: string[] = [];
  /** Statements to run after the dump's last. */
  readonly postponed: string[] = [];

  #line = 1;
  #cleaning = true;
  #creates = false;
  #connection: string | undefined;
  /** Whether each trigger and foreign key so far is off. */
  #paused = false;
  #filled: string | undefined;
  /** A COPY that waits for its first row. One with none may be into an extension's table, which is not the owner's. */
  #copy = "";
  #beforeCopy = "";

  constructor(private readonly destination: Destination) {
    this.extensions = new Extensions(destination);
  }

  pass(piece: Piece): string {
    const { text } = piece;
    this.#line += countLines(text);
    if (piece.kind === "rows") {
      const [before, copy] = [this.#beforeCopy, this.#copy];
      this.#copy = this.#beforeCopy = "";
      return copy && /^\\\.\r?\n$/.test(text) ? blank(copy + text) : before + copy + text;
    }
    if (this.#line < 20 && text.includes("-- PostgreSQL database cluster dump")) {
      throw new BadDump("This is pg_dumpall's dump of a whole server.\n    fix: dump one database, with pg_dump");
    }
    if (/^(pg_dump|Password):/.test(piece.code)) {
      throw new BadDump(
        "The dump contains pg_dump's own messages, which happens with docker exec -t or 2>&1.\n" +
          "    fix: create the dump again without them, or with pg_dump --file FILE",
      );
    }
    if (piece.kind === "command") {
      this.complete ||= text.includes(TRAILER);
      this.#checkCommand(piece);
      return blank(text);
    }
    // Supabase's CLI takes the comments out, and ends with this.
    this.complete = piece.code === "RESET ALL;";
    const sql = this.#rewrite(piece);
    if (sql !== piece.source) return "\n".repeat(countLines(text) - countLines(sql)) + sql;
    const guard = this.#guard(piece);
    if (!copiesIn(piece.code)) return guard + text;
    [this.#beforeCopy, this.#copy] = [guard, text];
    return "";
  }

  #checkCommand({ code }: Statement): void {
    if (/^\\((un)?restrict \w+|encoding SQL_ASCII)$/.test(code)) return;
    if (!code.startsWith("\\connect ")) throw this.#refusal("has a psql command that pg_dump does not write");
    // pg_dump connects again after the database's settings.
    if (code !== (this.#connection ??= code)) throw this.#refusal("switches to a second database");
  }

  /** What to run in the statement's place, on no more lines. */
  #rewrite(statement: Statement): string {
    const { code, source } = statement;
    if (/^ALTER (DATABASE|ROLE|USER) /i.test(code)) {
      const sql = this.settings.take(source, this.#line);
      if (sql !== undefined) return sql;
    }
    if (/^CREATE DATABASE /i.test(code)) {
      if (this.creation !== undefined) throw this.#refusal("switches to a second database");
      this.creation = legible(source);
      return "SELECT pg_temp.croft_reset();";
    }
    if (LEFT_OUT.some((pattern) => pattern.test(code))) return "";
    if (/^(COMMIT|END|ROLLBACK|ABORT|PREPARE TRANSACTION)\b/i.test(code)) {
      throw this.#refusal("would end the import's transaction");
    }
    if (AMBIGUOUS_ENCODING.test(source)) {
      throw this.#refusal(
        "names an encoding that only clients use",
        "create the dump again with pg_dump --encoding UTF8",
      );
    }
    if (this.#cleaning && CLEANING.test(code)) return "";
    this.#cleaning &&= PREAMBLE.test(code);

    if (ROWS.test(code) || BODY.test(code)) {
      this.extensions.check();
      this.holds ??= ROWS.test(code) && !this.#creates ? "rows" : "objects";
    }
    if (/^CREATE /i.test(code)) [this.#creates, this.#paused] = [true, false];
    return this.#asOwner(statement);
  }

  /** The owner's way to what a superuser would get from the statement. */
  #asOwner({ code, source }: Statement): string {
    if (/^CREATE EXTENSION /i.test(code)) return this.extensions.create(source);
    // A schema that the database has by now is `public`, or holds an extension.
    if (/^CREATE SCHEMA \S+;$/i.test(code)) return source.replace(/^CREATE\s+SCHEMA/i, "$& IF NOT EXISTS");
    const [, schema] = COMMENTED_SCHEMA.exec(source) ?? [];
    if (schema !== undefined && this.destination.foreignSchemas.includes(nameOf(schema))) return "";
    if (/^CREATE EVENT TRIGGER /i.test(code) && PROVIDERS_OWN.test(source)) {
      this.warnings.push(`The old provider's event trigger ${legible(source.split(/\s+/)[3] ?? "")} is left out.`);
      return "";
    }

    this.hasRowSecurity ||= /^ALTER TABLE .* ENABLE ROW LEVEL SECURITY;$/i.test(code);
    // It would hide rows from the owner, who has yet to fill the materialized views.
    if (/^ALTER TABLE .* FORCE ROW LEVEL SECURITY;$/i.test(code)) {
      this.postponed.push(source);
      return "";
    }

    if (/^SET session_replication_role\b/i.test(code)) {
      this.#paused = false;
      return /replica\W*$/i.test(source) ? "SELECT pg_temp.croft_pause('{O}');" : "SELECT pg_temp.croft_resume();";
    }
    const [, verb] = /^ALTER TABLE \S+ (DISABLE|ENABLE) TRIGGER ALL;$/i.exec(code) ?? [];
    if (verb === undefined) return source;
    if (this.#paused || verb.toUpperCase() === "ENABLE") return "";
    this.#paused = true;
    return "SELECT pg_temp.croft_pause('{O,A,R}');";
  }

  /** Keeps a dump of rows alone from adding them to a table a second time. */
  #guard({ source }: Statement): string {
    const [, table] = (this.holds === "rows" && !this.#creates && FILLED_TABLE.exec(source)) || [];
    if (table === undefined || table === this.#filled) return "";
    this.#filled = table;
    return `SELECT pg_temp.croft_expect_empty(${escapeLiteral(table).replaceAll("\n", "'||chr(10)||'")});`;
  }

  #refusal(what: string, fix = "import the dump as pg_dump wrote it"): BadDump {
    return new BadDump(`Line ${this.#line} of the dump ${what}.\n    fix: ${fix}`);
  }
}

/** The SQL to run. It throws, and does not end, unless the dump is whole. */
export async function* filterDump(dump: AsyncIterable<Buffer>, filter: Filter): AsyncGenerator<Buffer> {
  const splitter = new Splitter();
  /** pg_dump's first line ends in CRLF only where something has put a CR before each LF, those in values too. */
  let crlf: boolean | undefined;
  const pass = (lines: string): Buffer => {
    if (crlf === undefined) {
      lines = lines.replace(/^\xef\xbb\xbf/, "");
      crlf = lines[lines.indexOf("\n") - 1] === "\r";
    }
    const pieces = splitter.split(crlf ? lines.replaceAll("\r\n", "\n") : lines);
    return Buffer.from(Array.from(pieces, (piece) => filter.pass(piece)).join(""), "latin1");
  };
  let rest = "";
  for await (const chunk of dump) {
    const end = chunk.lastIndexOf("\n") + 1;
    const sql = end > 0 && pass(rest + chunk.toString("latin1", 0, end));
    // It reads on only to name all of the extensions at once.
    if (sql && !filter.extensions.refused) yield sql;
    rest = (end > 0 ? "" : rest) + chunk.toString("latin1", end);
  }
  // A last line with no end may be half a row, which is not worth sending.
  const last = pass(`${rest}\n`);
  if (splitter.unfinished || !(filter.complete || splitter.text.includes(TRAILER))) {
    throw new BadDump(
      `The dump does not end with "${TRAILER}", so it is truncated or was not written by pg_dump.\n` +
        "    fix: create the dump again, and check that pg_dump exits with 0; if a tool only stripped the comments, add that line",
    );
  }
  filter.extensions.check();
  yield Buffer.concat([last, Buffer.from(filter.postponed.join("\n"), "latin1")]);
}
