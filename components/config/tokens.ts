// Splits YAML into tokens, a document at a time. Lexing costs far less than parsing, so each document is measured first.
import { CST, Lexer, Parser } from "yaml";
import type { Location } from "../core/errors";
import { LIMITS } from "../core/schema/limits";
import { type Budget, LimitError } from "./budget";
import { EntryCounter } from "./entries";

export type Locate = (offset: number) => Location;

/** A file's text, and what it has to fit in. */
export interface Source {
  text: string;
  locate: Locate;
  budget: Budget;
  /** Of one list or map. */
  mostEntries: number;
}

export const tooDeep = (at: Location): LimitError =>
  new LimitError(at, `maps and lists are nested more than ${LIMITS.depth} deep`, "close a bracket, or flatten them");

/** No more than this many marks and spaces stand around a value, unless the syntax is broken. */
const TOKENS_PER_VALUE = 6;

/** The lexemes of each document, once it is known to fit. */
function* lexemesOf({ text, locate, budget, mostEntries }: Source): Generator<string[]> {
  const spentBefore = budget.spent.values;
  const entries = new EntryCounter(locate, mostEntries);
  let lexemes: string[] = [];
  let [offset, depth, values, commas, others] = [0, 0, 0, 0, 0];
  let isContent = false;
  const here = (): Location => locate(offset);
  for (const lexeme of new Lexer().lex(text)) {
    const type: CST.TokenType | null = isContent ? null : CST.tokenType(lexeme);
    isContent = type === "scalar";
    if (type === "doc-mode") {
      yield lexemes;
      lexemes = [];
    }
    lexemes.push(lexeme);
    // These three are the lexer's own marks, and take no room in the text.
    if (type === "scalar" || type === "doc-mode" || type === "flow-error-end") {
      if (isContent) values++;
      else {
        depth = 0;
        entries.restart();
      }
      continue;
    }
    entries.add(type, lexeme, offset);
    switch (type) {
      case "flow-map-start":
      case "flow-seq-start":
        if (++depth > LIMITS.depth) throw tooDeep(here());
        values++;
        break;
      case "flow-map-end":
      case "flow-seq-end":
        depth--;
        others++;
        break;
      case "single-quoted-scalar":
      case "double-quoted-scalar":
      case "alias":
        values++;
        break;
      case "comma":
        commas++;
        others++;
        break;
      case "newline":
      case "comment":
        break;
      default:
        others++;
    }
    offset += lexeme.length;
    // Each comma follows a value. Earlier documents are in the count, whether or not their values have been spent.
    const counted = Math.max(values, commas, others / TOKENS_PER_VALUE);
    budget.expect("values", counted - (budget.spent.values - spentBefore), here);
  }
  yield lexemes;
}

function* tokensOf(source: Source): Generator<CST.Token> {
  const parser = new Parser();
  for (const lexemes of lexemesOf(source)) {
    for (const lexeme of lexemes) {
      yield* parser.next(lexeme);
      // The document and a scalar are on the stack too.
      if (parser.stack.length > LIMITS.depth + 2) throw tooDeep(source.locate(parser.offset));
    }
  }
  yield* parser.end();
}

/** Each document's tokens, with what comes before it. */
export function* tokensByDocument(source: Source): Generator<CST.Token[]> {
  let [group, whole]: [CST.Token[], boolean] = [[], false];
  for (const token of tokensOf(source)) {
    if (whole && (token.type === "document" || token.type === "directive")) {
      yield group;
      [group, whole] = [[], false];
    }
    group.push(token);
    if (token.type !== "document") continue;
    source.budget.spend("documents", 1, source.locate(token.offset));
    whole = true;
  }
  yield group;
}
