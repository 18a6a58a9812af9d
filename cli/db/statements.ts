// Splits a plain dump into statements and rows, as psql would, while it streams. Text is bytes, read as Latin-1.

export interface Statement {
  /** A command is a line of psql's own, which starts with a backslash. */
  kind: "statement" | "command";
  /** With the comments before it. */
  text: string;
  /** From its first word on. */
  source: string;
  /** With no comments, single spaces, and every quoted thing empty. */
  code: string;
}

export type Piece =
  | Statement
  /** Lines of a COPY, the last of which may be its end. */
  | { kind: "rows"; text: string };

const OPENING = /--.*|\/\*|(?<![\w$\x80-\xff])(?:[eE]'|\$(?:[A-Za-z_\x80-\xff][\w\x80-\xff]*)?\$)|['"();]|\\.*/g;
const COMMENT_MARK = /\/\*|\*\//g;
const ESCAPE_OR_QUOTE = /\\[^]|''|'/g;
const END_OF_ROWS = /(?<=^|\n)\\\.\r?\n/g;

/** The pattern of a name, quoted or not. */
export const NAME = String.raw`(?:(?:"[^"]*")+|[\w$\x80-\xff]+)`;

/** A part of a dump, for people. */
export const legible = (text: string): string => Buffer.from(text, "latin1").toString();

/** The name that PostgreSQL takes a `NAME` for. */
export const nameOf = (word: string): string =>
  legible(
    word.startsWith('"') ? word.slice(1, -1).replaceAll('""', '"') : word.replace(/[A-Z]/g, (c) => c.toLowerCase()),
  );

export const copiesIn = (code: string): boolean => /^COPY\b.*\bFROM stdin\b/i.test(code);

function find(pattern: RegExp, text: string, from: number): RegExpExecArray | null {
  pattern.lastIndex = from;
  return pattern.exec(text);
}

export class Splitter {
  /** What has come since the last piece. */
  text = "";
  #code = "";
  /** Where in `text` the first word is. */
  #start: number | undefined;
  /** What opened the quote or comment that is still open. */
  #open: string | undefined;
  #comments = 0;
  #brackets = 0;
  #inRows = false;
  #inBody = false;
  #backslashes = false;

  /** Whether it has stopped within a statement or its rows. */
  get unfinished(): boolean {
    return this.#inRows || this.#open !== undefined || this.#code.trim() !== "";
  }

  /** Takes whole lines. */
  *split(lines: string): Generator<Piece> {
    for (let at = 0; at < lines.length;) {
      if (this.#inRows) {
        const end = find(END_OF_ROWS, lines, at);
        const next = end ? end.index + end[0].length : lines.length;
        this.#inRows = !end;
        yield { kind: "rows", text: lines.slice(at, next) };
        at = next;
        continue;
      }
      if (this.#open !== undefined) {
        const next = this.#close(lines, at, this.#open);
        this.text += lines.slice(at, next);
        at = next;
        continue;
      }
      const match = find(OPENING, lines, at);
      const [token = "", start = lines.length] = [match?.[0], match?.index];
      if (this.#start === undefined) {
        const first = (lines.slice(at, start) + (/^(--|\/\*)/.test(token) ? "" : token)).search(/\S/);
        if (first >= 0) this.#start = this.text.length + first;
      }
      this.#code += lines.slice(at, start);
      this.text += lines.slice(at, start) + token;
      at = start + token.length;
      const piece = this.#take(token);
      if (!piece) continue;
      if (this.#inRows) {
        // The rows start on the next line.
        const next = lines.indexOf("\n", at) + 1;
        piece.text += lines.slice(at, next);
        at = next;
      }
      yield piece;
    }
  }

  #take(token: string): Piece | undefined {
    if (token.startsWith("\\")) return this.#piece("command", this.#code + token);
    if (token === "" || token.startsWith("--")) return undefined;
    if (!"();".includes(token)) {
      this.#open = token === "'" && this.#backslashes ? "E'" : token.toUpperCase() === "E'" ? "E'" : token;
      this.#comments = 1;
      this.#code += token === "/*" ? " " : token === '"' ? '""' : "''";
      return undefined;
    }
    this.#code += token;
    if (token !== ";") this.#brackets += token === "(" ? 1 : -1;
    if (token !== ";" || this.#brackets > 0) return undefined;
    // A body in standard SQL is not quoted, and has semicolons of its own.
    this.#inBody ||= /^\s*CREATE (OR REPLACE )?(FUNCTION|PROCEDURE)\b[^]*\bBEGIN\s+ATOMIC\b/i.test(this.#code);
    if (this.#inBody && !/(;|\bATOMIC)\s*END\s*;$/i.test(this.#code)) return undefined;
    const piece = this.#piece("statement", this.#code);
    this.#inRows = copiesIn(piece.code);
    if (/^SET standard_conforming_strings\b/i.test(piece.code)) this.#backslashes = /\boff\W*$/i.test(piece.text);
    return piece;
  }

  #piece(kind: Statement["kind"], code: string): Statement {
    const { text } = this;
    const piece = { kind, text, source: text.slice(this.#start), code: code.replace(/[ \t\r\n]+/g, " ").trim() };
    [this.text, this.#code, this.#start, this.#brackets, this.#inBody] = ["", "", undefined, 0, false];
    return piece;
  }

  /** Where the open quote or comment ends, or else the lines do. */
  #close(lines: string, from: number, open: string): number {
    let end = -1;
    if (open === "/*" || open === "E'") {
      const pattern = open === "/*" ? COMMENT_MARK : ESCAPE_OR_QUOTE;
      for (let mark = find(pattern, lines, from); mark && end < 0; mark = pattern.exec(lines)) {
        if (open === "/*") this.#comments += mark[0] === "/*" ? 1 : -1;
        if (mark[0] === "'" || this.#comments === 0) end = pattern.lastIndex;
      }
    } else {
      // A doubled quote reads as two quoted things in a row.
      const at = lines.indexOf(open, from);
      if (at >= 0) end = at + open.length;
    }
    if (end < 0) return lines.length;
    this.#open = undefined;
    return end;
  }
}
