// docs/tutorial.md, followed block by block in one shell.
import fs from "node:fs";
import path from "node:path";
import { examples } from "../support/docs";
import { checkout, createProject } from "../support/system";

/** The blocks that install Croft, or start, leave or remove the sandbox. The harness stands in for those. */
const OUTSIDE = /^(apt-get|npm|npx croft sandbox|exit|cd ~)(\s|$)/m;
const NEXT = "=== next block ===";

/** Each block that the reader acts on, with the block of output that follows it, if there is one. */
const steps = examples
  .filter(({ page }) => page === "docs/tutorial.md")
  .flatMap(({ where, language, text }, index, blocks) => {
    if (language === "text" || OUTSIDE.test(text)) return [];
    const script = language === "yaml" ? `cat >cloud.yaml <<'EOF'\n${text}EOF\n` : text;
    const next = blocks.at(index + 1);
    return [{ where, script, shown: next?.language === "text" ? next.text : "" }];
  });

/** Matches output that has these lines in this order. Spaces may differ, and `...` stands for any part of a line. */
function excerpt(shown: string): RegExp {
  const literal = (text: string) => text.replace(/[^\w ]/g, "\\$&").replace(/ +/g, " +");
  const lines = shown.trim().split("\n");
  return new RegExp(lines.map((line) => line.split("...").map(literal).join(".*")).join("[^]*"));
}

let printed: string[];

beforeAll(async () => {
  const project = createProject({ stack: "local" });
  const cwd = path.join(project.dir, "notes");
  const modules = path.join(project.dir, "node_modules");
  for (const folder of [cwd, path.join(modules, ".bin")]) fs.mkdirSync(folder);
  fs.symlinkSync(path.join(checkout, "bin/croft.js"), path.join(modules, ".bin/croft"));
  fs.symlinkSync(modules, path.join(cwd, "node_modules"));
  const script = steps.map((step) => step.script).join(`echo '${NEXT}'\n`);
  printed = (await project.exec(["bash", "-euc", script], { cwd })).stdout.split(`${NEXT}\n`);
}, 600_000);

const numbered = steps.map((step, index) => ({ ...step, index, request: step.script.startsWith("curl ") }));

test.each(numbered.filter(({ request }) => request))("the app answers as $where says", ({ index, shown }) => {
  expect(printed[index]).toBe(shown);
});

test.each(numbered.filter(({ request, shown }) => !request && shown))(
  "the command at $where prints its excerpt",
  ({ index, shown }) => {
    expect(printed[index]).toMatch(excerpt(shown));
  },
);

test("the reader sees the version change and change back, and the rows vanish and return", () => {
  const rows = "Buy milk\nCall the bank\n";
  const answers = numbered.filter(({ request }) => request).map(({ index }) => printed[index]);
  expect(answers).toEqual(["Hello from v1\n", rows, "Hello from v2\n", `Hello from v1\n${rows}`, "", rows]);
});
