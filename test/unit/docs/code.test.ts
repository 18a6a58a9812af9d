import path from "node:path";
import ts from "typescript";
import { parse } from "yaml";
import * as croft from "../../../components";
import { type Example, examplesIn } from "../../support/docs";
import { checkout } from "../../support/exec";

const POD = { labels: "Record<string, string>", image: "string" };

/** By page: the variables that its fragments take for granted, with their types. */
const GIVEN: Record<string, Record<string, string>> = {
  "docs/components.md": { main: "croft.S3Connection" },
  "docs/guids.md": { bearerToken: "string" },
  "docs/s3.md": { ...POD, uploads: "croft.S3Bucket" },
  "docs/secrets.md": { ...POD, db: "croft.GeneratedSecret" },
};

/** An example that imports nothing is a fragment. It gets the imports that it uses, and its page's variables. */
function sourceOf({ page, language, text }: Example): string {
  if (/^import |\brequire\("/m.test(text)) return text;
  const used = Object.keys(croft).filter((name) => text.includes(`${name}(`));
  return [
    language === "yaml" ? `(${JSON.stringify(parse(text))}) satisfies k8s.types.input.core.v1.PodSpec;` : text,
    'import * as k8s from "@pulumi/kubernetes";',
    'import * as pulumi from "@pulumi/pulumi";',
    'import * as croft from "pulumi-croft";',
    `import { ${used.join(", ")} } from "pulumi-croft";`,
    ...Object.entries(GIVEN[page] ?? {}).map(([name, type]) => `declare const ${name}: ${type};`),
  ].join("\n");
}

const wrong = { page: "", where: "", language: "ts", partOf: undefined, text: 'new Guid("a", { prefx: "a-" });' };
const code = [...examplesIn("ts", "js"), ...examplesIn("yaml").filter(({ partOf }) => partOf === "pod")];

/** The program that the example of a unit test requires. */
const required = code.find(({ page }) => page === "docs/unit-tests.md");

// A fragment may await, as a module can.
const fileOf = (example: Example) =>
  example === required
    ? path.join(checkout, "shop.js")
    : path.join(checkout, `example-${code.indexOf(example)}.${example.language === "js" ? "cjs" : "mts"}`);

let program: ts.Program;
beforeAll(() => {
  const sources = new Map([...code, wrong].map((example) => [fileOf(example), sourceOf(example)]));
  const options: ts.CompilerOptions = {
    ...{ strict: true, allowJs: true, checkJs: true, noEmit: true, skipLibCheck: true, types: ["node"] },
    ...{ target: ts.ScriptTarget.ES2023, module: ts.ModuleKind.Node16 },
    paths: {
      "pulumi-croft": [path.join(checkout, "components/index.ts")],
      "pulumi-croft/testing": [path.join(checkout, "testing/index.ts")],
      "pulumi-croft/*": [path.join(checkout, "components/*.ts")],
    },
  };
  const host = ts.createCompilerHost(options);
  host.readFile = (file) => sources.get(file) ?? ts.sys.readFile(file);
  host.fileExists = (file) => sources.has(file) || ts.sys.fileExists(file);
  host.getCurrentDirectory = () => checkout;
  program = ts.createProgram([...sources.keys()], options, host);
});

function errorsIn(example: Example): string[] {
  const file = program.getSourceFile(fileOf(example));
  if (!file) throw new Error(`${example.where} was not compiled`);
  return [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)].map(
    ({ messageText, start = 0 }) =>
      `line ${file.getLineAndCharacterOfPosition(start).line + 1}: ${ts.flattenDiagnosticMessageText(messageText, "\n")}`,
  );
}

test.each(code)("the code at $where has the right types", (example) => {
  expect(errorsIn(example)).toEqual([]);
});

test("a misspelt argument would be found", () => {
  expect(errorsIn(wrong)).toEqual([expect.stringContaining("'prefx' does not exist")]);
});
