import fs from "node:fs";
import path from "node:path";
import { load } from "../support/files";

const checkout = path.resolve(__dirname, "../..");
const pages = ["README.md", ...fs.readdirSync(path.join(checkout, "docs")).map((page) => `docs/${page}`)];
const read = (page: string) => fs.readFileSync(path.join(checkout, page), "utf8");

/** Every YAML block that is a whole config. */
const configs = pages.flatMap((page) =>
  [...read(page).matchAll(/^( *)```yaml\n(\1name: .*?)^\1```/gms)].map(([, indent, text], index) => [
    `${page} #${index + 1}`,
    text.replaceAll(new RegExp(`^${indent}`, "gm"), ""),
  ]),
);

test.each(configs)("the config in %s is valid", (_, text) => {
  for (const environment of [undefined, "dev", "prod"])
    expect(load(text.replace(/\$\{env:\w+\}/g, "set"), { environment }).warnings).toEqual([]);
});

test.each(pages)("the links in %s lead somewhere", (page) => {
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].filter(([, file, anchor]) => {
    const target = path.join(path.dirname(page), file || path.basename(page));
    if (!fs.existsSync(path.join(checkout, target))) return true;
    const slug = (heading: string) =>
      heading
        .toLowerCase()
        .replace(/^#+ |[^\w -]/g, "")
        .replaceAll(" ", "-");
    return (
      anchor &&
      !read(target)
        .match(/^#+ .*/gm)
        ?.map(slug)
        .includes(anchor)
    );
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});
