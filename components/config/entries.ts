// Counts the entries of lists and maps from their lexemes, so that too long a one is refused before it is parsed.
// It may count one short, never long. The exact count is made when the layers are merged.
import type { CST } from "yaml";
import type { Location } from "../core/errors";
import { tooManyEntries } from "./budget";

interface Collection {
  /** What a message calls it. */
  subject: string;
  offset: number;
  entries: number;
}

/** One that is written by indentation. */
interface Block extends Collection {
  kind: "list" | "map";
  column: number;
}

export class EntryCounter {
  readonly #blocks: Block[] = [];
  readonly #brackets: Collection[] = [];
  #lineStart = 0;
  #lineIsBlank = true;
  /** Where the line's text starts, while that may still prove to be a key. */
  #keyStart: number | undefined;
  #lastWord = "";
  /** The key that a collection would belong to, if it started here. */
  #key: string | undefined;

  constructor(
    private readonly locate: (offset: number) => Location,
    private readonly most: number,
  ) {}

  /** Takes each lexeme. A plain or block scalar's text has no type. */
  add(type: CST.TokenType | null, lexeme: string, offset: number): void {
    if (type === "space" || type === "comment" || lexeme === "") return;
    if (type === "doc-start" || type === "doc-end") this.restart();
    if (this.#brackets.length === 0) this.#addOutsideBrackets(type, lexeme, offset);
    const innermost = this.#brackets.at(-1);
    if (type === "flow-seq-start" || type === "flow-map-start")
      this.#brackets.push(this.#open(type === "flow-seq-start" ? "list" : "map", offset));
    else if (type === "flow-seq-end" || type === "flow-map-end") this.#brackets.pop();
    else if (type === "comma" && innermost) this.#count(innermost);

    if (type === "map-value-ind") this.#key = this.#lastWord.slice(0, 100);
    else if (type !== "newline" && type !== "anchor" && type !== "tag" && !this.#mayBeKey()) this.#key = undefined;
    this.#lastWord = lexeme;
  }

  /** Forgets all that is open: at a new document, or where the lexer gives up on a bracket. */
  restart(): void {
    this.#blocks.length = this.#brackets.length = 0;
    this.#key = undefined;
  }

  #mayBeKey(): boolean {
    return this.#keyStart !== undefined && this.#brackets.length === 0;
  }

  #addOutsideBrackets(type: CST.TokenType | null, lexeme: string, offset: number): void {
    // A line end or a block scalar's text closes nothing.
    if (this.#lineIsBlank && /^\S/.test(lexeme)) {
      if (type === "seq-item-ind") this.#addEntry("list", offset);
      else this.#keyStart = offset;
    }
    if (type === "map-value-ind" && this.#keyStart !== undefined) this.#addEntry("map", this.#keyStart);
    this.#lineIsBlank = lexeme.endsWith("\n");
    if (this.#lineIsBlank) this.#lineStart = offset + lexeme.length;
    if (this.#lineIsBlank || type === "map-value-ind") this.#keyStart = undefined;
  }

  #addEntry(kind: Block["kind"], offset: number): void {
    const column = offset - this.#lineStart;
    // A list may stand in the column of the map that holds it.
    const isClosed = (open: Block | undefined): boolean =>
      open !== undefined &&
      (open.column > column || (open.column === column && open.kind === "list" && kind === "map"));
    while (isClosed(this.#blocks.at(-1))) this.#blocks.pop();
    const block = this.#blocks.at(-1);
    if (block?.column === column && block.kind === kind) this.#count(block);
    else this.#blocks.push({ ...this.#open(kind, offset), kind, column, entries: 1 });
  }

  #open(kind: Block["kind"], offset: number): Collection {
    return { subject: this.#key ?? `this ${kind}`, offset, entries: 0 };
  }

  #count(collection: Collection): void {
    if (++collection.entries > this.most)
      throw tooManyEntries(collection.subject, this.most, this.locate(collection.offset));
  }
}
