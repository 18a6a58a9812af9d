import fc from "fast-check";
import { stringify } from "yaml";
import { Budget } from "../../components/config/budget";
import { tokensByDocument } from "../../components/config/tokens";

const MOST = 3;
const RUNS = { seed: 1, numRuns: 300 };

/** What the lexer's count refuses, before anything is parsed. */
function refusal(text: string): string | undefined {
  const locate = (offset: number) => ({ file: "f", line: text.slice(0, offset).split("\n").length, column: 1 });
  try {
    Array.from(tokensByDocument({ text, locate, budget: new Budget(), mostEntries: MOST }));
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}

test.each([
  ["a map", "x:\n  a: 1\n  b: 1\n  c: 1\n  d: 1\n", "f:2:1: x has"],
  ["the document's own map", "a: 1\nb:\n- c\n- d: 1\nc: |\n  e: 1\nd: [\n  1]\n", "f:1:1: this map has"],
  ["a map with an anchor", "x: &x\n  a:\n  b:\n  c:\n  d:\n", "f:2:1: x has"],
  ["a list in brackets", "w: 1\nx: [1, [2, 3], {a: 4}, 5, 6]\n", "f:2:1: x has"],
  ["a list in a list", "x: [{a: 1}, [1, 2, 3, 4, 5]]\n", "f:1:1: this list has"],
  ["a map in brackets", "{ w: 1, x: {\n a, b, c, d, e } }\n", "f:1:1: x has"],
  ["a list that is an entry", "- a: 1\n-\n  - 1\n  - 2\n  - 3\n  - 4\n", "f:3:1: this list has"],
])("%s is refused by its name", (_, text, start) => expect(refusal(text)).toContain(`${start} more than 3 entries`));

test.each([
  ["documents", "a: 1\nb: 1\n---\na: 1\nb: 1\n...\na: 1\nb: 1\n"],
  ["the maps of a list", "- a: 1\n  b: 1\n  c: 1\n".repeat(3)],
  ["brackets with a last comma", "x: [1, 2, 3,]\ny: [1, 2, 3,]\n"],
  ["keys and text that looks like them", 'x: |\n  a: 1\n  b: 1\n  c: 1\ny: "a, b, c, d, e"\nz: a, b, c, d, e\n'],
  ["brackets that were never closed", "x: [1, 2\ny: [1, 2\nz: [1, 2, 3\n"],
])("%s are counted apart", (_, text) => expect(refusal(text)).toBeUndefined());

describe("however a value is written,", () => {
  const text = fc.oneof(fc.string(), fc.constantFrom("a: 1\nb: 2\n", "- a\n- b", "\n", "[a, b", "k ".repeat(600)));
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.oneof(text, fc.constant(null)),
      fc.array(tie("value"), { maxLength: MOST }),
      fc.dictionary(text, tie("value"), { maxKeys: MOST }),
    ),
  }));
  const style = fc.record({
    collectionStyle: fc.constantFrom("block" as const, "flow" as const),
    indent: fc.integer({ min: 1, max: 4 }),
    indentSeq: fc.boolean(),
    lineWidth: fc.constantFrom(20, 80),
  });

  test("one within the limit is taken", () => {
    fc.assert(
      fc.property(value, value, style, (first, second, options) => {
        expect(refusal(`${stringify(first, options)}---\n${stringify(second, options)}`)).toBeUndefined();
        expect(refusal(JSON.stringify(first, undefined, options.indent))).toBeUndefined();
      }),
      RUNS,
    );
  });

  test("one past the limit is refused", () => {
    const entries = fc.array(value, { minLength: MOST + 2, maxLength: MOST + 2 });
    fc.assert(
      fc.property(entries, fc.boolean(), style, (items, asMap, options) => {
        const x = asMap ? Object.fromEntries(items.map((item, index) => [`k${index}`, item])) : items;
        expect(refusal(stringify({ x }, options))).toContain("more than 3 entries");
      }),
      RUNS,
    );
  });
});
