// The shell's forms of ${...} in a config.
import { execFileSync } from "node:child_process";
import { load, mistakes } from "../support/files";

const variables = { SET: "yes", EMPTY: "" };
const config = (text: string, key = "env: { A: TEXT }") =>
  `name: acme\nservices:\n- { type: docker, name: web, image: a, ${key.replace("TEXT", () => JSON.stringify(text))} }`;
const valueOf = (text: string) => (load(config(text), { variables }).services[0].environmentVars as { A: string }).A;

const references = ["SET", "EMPTY", "UNSET"].flatMap((name) =>
  [":-", "-", ":+", "+", ":?", "?"].flatMap((sign) =>
    ["info", "5", "-1", "a:b c", ""].map((word) => name + sign + word),
  ),
);

test("each form with -, + or ? gives what bash gives, and fails where bash does", () => {
  const script = references.map((reference) => `(echo "<\${${reference}}>") 2>/dev/null || echo fails`).join("\n");
  const env = { ...variables, PATH: process.env.PATH };
  const byBash = execFileSync("bash", ["--norc"], { input: script, env, encoding: "utf8" }).trim().split("\n");
  const byCroft = references.map((reference) => {
    const text = `<\${env:${reference}}>`;
    return mistakes(config(text), { variables }).length > 0 ? "fails" : valueOf(text);
  });
  expect(byCroft).toEqual(byBash);
  expect(byCroft[references.indexOf("UNSET:-info")]).toBe("<info>");
});

test.each(["8080", "02:30", "12:30", "1000:1000", "8080:80", "a#b%c/d^e,f"])("%s stays a fallback", (fallback) => {
  expect(valueOf(`\${env:UNSET:${fallback}}`)).toBe(fallback);
});

test.each([
  ["${env:EMPTY:?CI sets it}", "EMPTY is empty: CI sets it", "${env:EMPTY:-fallback}"],
  ["${env:SET:=x}", '":=" sets the variable', "${env:SET:-fallback}"],
  ["${env:SET=x}", '"=" sets the variable', "${env:SET-fallback}"],
  ...["#v", "##*/", "%.*", "%%.*", "/a/b", "//a/b", "^", "^^", ",", ",,", "@Q", "[0]"].map((form) => [
    `\${env:SET${form}}`,
    `in a shell "${form[0]}"`,
    "write ${env:SET}",
  ]),
  ["${#env:SET}", "length", "write ${env:SET}"],
  ["${env:#SET}", "length", "write ${env:SET}"],
  ["${!env:SET}", "the variable that a value names", "write ${env:SET}"],
  ["${env:SET:0:7}", "takes a part", "${env:SET:-0:7}"],
  ["${env:SET:2:-1}", "takes a part", "${env:SET:-2:-1}"],
  ["${env:SET: -3}", "takes a part", "export it"],
  ["${env:SET:(-3)}", "takes a part", "export it"],
  ["${env:SET.x}", "not a variable's name", "${env:NAME}"],
  ["${secret:token:-hunter2}", 'only a path, without ":-"', "only ${env:...}"],
  ["${secret:token:hunter2}", 'only a path, without ":"', "only ${env:...}"],
  ["${#secret:token}", 'only a path, without "#"', "only ${env:...}"],
  ["${file:a.txt:-hunter2}", 'only a path, without ":-"', "only ${env:...}"],
])("%s is refused, and Croft's form is shown", (text, message, fix) => {
  const found = mistakes(config(text), { variables });
  expect(found).toMatchObject([
    { line: 3, message: expect.stringContaining(message), fix: expect.stringContaining(fix) },
  ]);
  expect(JSON.stringify(found)).not.toContain("hunter2");
});

test.each([
  ["${SET}", "${env:SET}"],
  ["${SET:-hunter2}", "${env:SET:-...}"],
  ["${SET:=hunter2}", "${env:SET:-...}"],
])("%s as a whole value stays, with a warning", (text, form) => {
  expect(valueOf(text)).toBe(text);
  const { warnings } = load(config(text), { variables });
  expect(warnings).toEqual([expect.stringContaining(`write ${form}`)]);
  expect(warnings[0]).not.toContain("hunter2");
});

test("text that is meant for a shell gets no warning", () => {
  const configs = [config("$${SET}"), config("echo ${SET}"), config("${SET}", "command: [sh, -c, TEXT]")];
  expect(configs.flatMap((text) => load(text, { variables }).warnings)).toEqual([]);
  expect(["$${SET}", "echo $${SET}", "${#SET}"].map(valueOf)).toEqual(["${SET}", "echo $${SET}", "${#SET}"]);
});
