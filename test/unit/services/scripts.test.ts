// ShellCheck takes any name in capitals for one that the environment has. This holds the hosts' scripts to their headers.
import fs from "node:fs";
import path from "node:path";
import { checkout } from "../../support/exec";

const root = path.join(checkout, "components");
const all = (fs.readdirSync(root, { recursive: true }) as string[]).filter((file) => file.endsWith(".sh"));
const read = (file: string) => fs.readFileSync(path.join(root, file), "utf8");
const FROM_BASH = ["BASH_SOURCE", "BASH_REMATCH", "BASHPID", "EPOCHREALTIME", "EPOCHSECONDS", "SECONDS", "PWD"];

/** The script and all that it includes. A name that two folders have means the script's own. */
function withIncludes(file: string): string[] {
  const names = [...read(file).matchAll(/^source \S*?([\w-]+\.sh)"?$/gm)].map(([, name]) => name);
  const find = (name: string) => {
    const found = all.filter((other) => path.basename(other) === name.replace("engine", "restic"));
    return found.find((other) => path.dirname(other) === path.dirname(file)) ?? found[0];
  };
  return [file, ...names.map(find).flatMap(withIncludes)];
}

test.each(all)("%s sets each value that it reads, or a header lists it", (file) => {
  const known = withIncludes(file)
    .map(read)
    .flatMap((text) => [
      ...(/^(#.*\n)+/.exec(text)?.[0].match(/\b[A-Z][A-Z\d_]+\b/g) ?? []),
      ...(text.match(/\b[A-Z][A-Z\d_]+(?==)/g) ?? []),
    ]);
  const code = read(file).replace(/^ *#.*/gm, "");
  const used = [
    ...(code.match(/(?<=\$\{?[#!]?)[A-Z][A-Z\d_]+/g) ?? []),
    ...(code.match(/\(\(.*\)\)/g) ?? []).flatMap((sum) => sum.match(/\b[A-Z][A-Z_]+\b/g) ?? []),
  ];
  expect([...new Set(used)].filter((name) => ![...known, ...FROM_BASH].includes(name))).toEqual([]);
});
