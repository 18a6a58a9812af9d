// Makes a plain dump fit to run as a database's owner, inside one transaction. Every line keeps its number.
import { CroftError } from "../../components/core/errors";
import { copiesIn, type Piece, Splitter } from "./statements";

/** A dump that cannot be imported, whatever the database holds. */
export class BadDump extends CroftError {}

const TRAILER = "-- PostgreSQL database dump complete";

const LEFT_OUT = [
  // The roles of the other server. That not everyone may run a function is worth keeping.
  /^ALTER .* OWNER TO \S+;$/i,
  /^(GRANT|ALTER DEFAULT PRIVILEGES|(RE)?SET (SESSION AUTHORIZATION|ROLE))\b/i,
  /^REVOKE (?!.* ON (FUNCTION|PROCEDURE) .* FROM PUBLIC;$)/i,
  // What the database has already, or only a superuser may do.
  /^((CREATE|ALTER|DROP|COMMENT ON) DATABASE|COMMENT ON EXTENSION|SET default_tablespace)\b/i,
  /^CREATE SCHEMA public;$/i,
  // Versions before 17 lack it.
  /^SET transaction_timeout\b/i,
  // pg_dump puts these around large objects.
  /^(BEGIN|COMMIT);$/i,
];

/** What `pg_dump --clean` starts with. There is nothing to clean by then. */
const CLEANING = /^(DROP |ALTER .* DROP |CREATE OR REPLACE VIEW |SELECT pg_catalog\.lo_unlink\()/i;

const countLines = (text: string): number => {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
};
const blank = (text: string): string => "\n".repeat(countLines(text));

class Filter {
  /** Whether pg_dump's last comment has come, and no statement since. */
  complete = false;
  #line = 1;
  #cleaning = true;
  #connections = 0;
  /** A COPY that waits for its first row. One with none may be into an extension's table, which is not the owner's. */
  #copy = "";

  pass(piece: Piece): string {
    const { text } = piece;
    this.#line += countLines(text);
    if (piece.kind === "rows") {
      const copy = this.#copy;
      this.#copy = "";
      return copy && /^\\\.\r?\n$/.test(text) ? blank(copy + text) : copy + text;
    }
    const { code } = piece;
    if (text.includes("-- PostgreSQL database cluster dump") && this.#line < 20) {
      throw new BadDump("This is pg_dumpall's dump of a whole server.\n    fix: dump one database, with pg_dump");
    }
    if (piece.kind === "command") {
      this.complete ||= text.includes(TRAILER);
      if (/^\\((un)?restrict \w+|encoding SQL_ASCII)$/.test(code)) return blank(text);
      if (code.startsWith("\\connect ") && this.#connections++ === 0) return blank(text);
      throw this.#refusal("has a psql command that is not pg_dump's, or goes on to a second database");
    }
    this.complete = false;
    if (LEFT_OUT.some((pattern) => pattern.test(code))) return blank(text);
    if (/^(COMMIT|END|ROLLBACK|ABORT|PREPARE TRANSACTION)\b/i.test(code)) {
      throw this.#refusal("would end the import's transaction");
    }
    if (this.#cleaning && CLEANING.test(code)) return blank(text);
    this.#cleaning &&= /^(SET |SELECT pg_catalog\.set_config\()/i.test(code);
    if (!copiesIn(code)) return text;
    this.#copy = text;
    return "";
  }

  #refusal(what: string): BadDump {
    return new BadDump(`Line ${this.#line} of the dump ${what}.\n    fix: import the dump as pg_dump wrote it`);
  }
}

/** The SQL to run. It throws, and does not end, unless the dump is whole. */
export async function* filterDump(dump: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const [splitter, filter] = [new Splitter(), new Filter()];
  const pass = (lines: string): Buffer =>
    Buffer.from(Array.from(splitter.split(lines), (piece) => filter.pass(piece)).join(""), "latin1");
  let rest = "";
  for await (const chunk of dump) {
    const end = chunk.lastIndexOf("\n") + 1;
    if (end > 0) yield pass(rest + chunk.toString("latin1", 0, end));
    rest = (end > 0 ? "" : rest) + chunk.toString("latin1", end);
  }
  // A last line with no end may be half a row, which is not worth sending.
  const last = pass(`${rest}\n`);
  if (splitter.unfinished || !(filter.complete || splitter.text.includes(TRAILER))) {
    throw new BadDump(
      `The dump does not end with "${TRAILER}", so it was cut short or is not pg_dump's.\n` +
        "    fix: make it again, and check that pg_dump exits with 0",
    );
  }
  yield last;
}
