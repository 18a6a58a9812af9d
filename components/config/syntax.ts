// Runs the YAML parser step by step. Left to itself, it takes all of a file into memory, with an error for every slip.
import { Composer, type CST, type Document, LineCounter, type YAMLError } from "yaml";
import type { Problem } from "../core/errors";
import { displayPath, readText } from "../core/files";
import { LIMITS } from "../core/schema/limits";
import type { Budget } from "./budget";
import { type Locate, tokensByDocument } from "./tokens";

const SYNTAX_FIXES: Partial<Record<YAMLError["code"], string>> = {
  TAB_AS_INDENT: "indent with spaces",
  BAD_INDENT: "line it up with its neighbours",
  BLOCK_AS_IMPLICIT_KEY: 'check the indentation, and quote a value that holds ": "',
  TAG_RESOLVE_FAILED: 'quote a value that starts with "!"',
  BAD_DQ_ESCAPE: "put text with backslashes, such as a Windows path, in single quotes",
};

/** What comes along with text that is copied from a page or a chat. */
const PASTED: readonly (readonly [RegExp, string])[] = [
  [/^```/m, "remove the ``` lines around the text"],
  [/[\u00a0\u2000-\u200b\u202f\u3000]/, "there is a no-break or invisible space here; retype it as a plain one"],
];

/** One slip in YAML's syntax. It sets off many more, so the first in each document stands for them all. */
class Slip {
  constructor(
    readonly offset: number,
    readonly code: YAMLError["code"],
    readonly message: string,
  ) {}
}

type Source = number | number[] | { offset: number };

/** The documents of these tokens, or their first slip. */
function compose(tokens: readonly CST.Token[]): Document.Parsed[] | Slip {
  const composer = new Composer({ uniqueKeys: false, schema: "core", resolveKnownTags: false });
  let first: Slip | undefined;
  const onError = (source: Source, code: YAMLError["code"], message: string, warning?: boolean): void => {
    if (warning && code !== "TAG_RESOLVE_FAILED") return;
    const offset = typeof source === "number" ? source : Array.isArray(source) ? (source[0] ?? 0) : source.offset;
    throw (first ??= new Slip(offset, code, message));
  };
  // The library has no option to stop at an error.
  Object.assign(composer, { onError });
  try {
    const documents: Document.Parsed[] = [];
    for (const token of tokens) {
      if (token.type === "error") return new Slip(token.offset, "UNEXPECTED_TOKEN", token.message);
      documents.push(...composer.next(token));
    }
    documents.push(...composer.end());
    const [error] = documents.flatMap(({ errors }) => errors);
    return error ? new Slip(error.pos[0], error.code, error.message) : documents;
  } catch (error) {
    if (first) return first;
    throw error;
  }
}

/** No message quotes a line of the file, which might hold a secret. */
function explain({ offset, code, message }: Slip, text: string, locate: Locate): Problem {
  const start = text.lastIndexOf("\n", offset) + 1;
  const before = text.slice(start, offset + 1);
  const bracket = before.search(/[[{]/);
  const unquoted = bracket >= 0 && before.includes("${", bracket + 1);
  const pasted = PASTED.find(([pattern]) =>
    pattern.test(
      text
        .slice(start, offset + 200)
        .split("\n", 2)
        .join("\n"),
    ),
  )?.[1];
  const fix = unquoted ? 'inside [...] or {...}, put "${...}" in quotes' : (pasted ?? SYNTAX_FIXES[code]);
  return {
    path: [],
    location: locate(offset),
    message: `invalid YAML: ${message.replace(/(: |found | \\).*/s, "").slice(0, 200)}`,
    fix: fix ?? "check the quotes, brackets and indentation here",
  };
}

function locator(file: string, text: string, budget: Budget): Locate {
  const start = { file, line: 1, column: 1 };
  const lines = new LineCounter();
  let offset = 0;
  do {
    budget.spend("lines", 1, start);
    lines.addNewLine(offset);
    offset = text.indexOf("\n", offset) + 1;
  } while (offset > 0);
  return (offset) => {
    const { line, col } = lines.linePos(offset);
    return { file, line, column: col };
  };
}

/** Hands each document of a YAML or JSON file to `take`, and returns the slips in its syntax. */
export function parseFile(
  file: string,
  budget: Budget,
  mostEntries: number,
  take: (document: Document.Parsed, locate: Locate) => void,
): Problem[] {
  const text = readText(file);
  const locate = locator(displayPath(file), text, budget);
  budget.spend("characters", text.length, locate(0));
  const nul = text.indexOf("\0");
  if (nul >= 0) {
    const message = "a NUL character shows that this is not UTF-8 or UTF-16 text";
    return [{ path: [], location: locate(nul), message, fix: "save it as UTF-8" }];
  }
  const slips: Problem[] = [];
  for (const tokens of tokensByDocument({ text, locate, budget, mostEntries })) {
    const result = compose(tokens);
    if (result instanceof Slip) slips.push(explain(result, text, locate));
    else for (const document of result) take(document, locate);
    if (slips.length > LIMITS.mistakes) break;
  }
  return slips;
}
