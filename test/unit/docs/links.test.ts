import fs from "node:fs";
import path from "node:path";
import * as croft from "../../../components";
import { Component } from "../../../components/core/pulumi/component";
import { pages, read } from "../../support/docs";
import { checkout } from "../../support/exec";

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

test("the page of components lists each one that is exported", () => {
  const exported = Object.entries(croft).filter(([, value]) => Object.prototype.isPrototypeOf.call(Component, value));
  const listed = [...read("docs/components.md").matchAll(/^\| \[`(\w+)`\]/gm)].map(([, name]) => name);
  expect(listed.sort()).toEqual(exported.map(([name]) => name).sort());
});
