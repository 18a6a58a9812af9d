// The pages of the manual, and the examples in them.
import fs from "node:fs";
import path from "node:path";
import { checkout } from "./exec";

export const pages = [
  "README.md",
  "CHANGELOG.md",
  ...fs.readdirSync(path.join(checkout, "docs")).map((page) => `docs/${page}`),
];
export const read = (page: string) => fs.readFileSync(path.join(checkout, page), "utf8");

export interface Example {
  page: string;
  /** `<page>:<line>` */
  where: string;
  language: string;
  /** The word after the language, as in "```yaml service". It says what a fragment is part of. */
  partOf: string | undefined;
  text: string;
}

/** Every fenced block. */
export const examples: Example[] = pages.flatMap((page) => {
  const source = read(page);
  return [...source.matchAll(/^( *)```([^\n]*)\n(.*?)^\1```$/gms)].map(({ 1: indent, 2: info, 3: body, index }) => {
    const [language, partOf] = info.split(" ");
    const where = `${page}:${source.slice(0, index).split("\n").length}`;
    return { page, where, language, partOf, text: body.replaceAll(new RegExp(`^${indent}`, "gm"), "") };
  });
});

export const examplesIn = (...languages: string[]) => examples.filter(({ language }) => languages.includes(language));

/** The texts of one page's examples in a language. */
export const textsOf = (page: string, language: string) =>
  examplesIn(language).flatMap((example) => (example.page === page ? [example.text] : []));
