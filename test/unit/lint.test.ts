// The rules that keep the layout.
import { execFileSync } from "node:child_process";
import { checkout } from "../support/exec";

const CASES = [
  ["components/hosts/workload.ts", 'export type { Slot } from "./slot";', "makes a circle"],
  ["components/hosts/base/proxy.ts", 'export { docker } from "../../services/docker/type";', "hosts may not import"],
  ["components/hosts/new.ts", 'export { output } from "@pulumi/pulumi";', "without the Pulumi SDK"],
  ["components/hosts/host.ts", 'export { output } from "@pulumi/pulumi";', ""],
  ["cli/new.ts", 'export { OWN_SLOT } from "../components/hosts/slot";', "import only core/"],
  ["policy/new.ts", 'export { run } from "../components/hosts/commands";', "import only core/"],
  ["policy/new.ts", 'export { isHostVolume } from "../components/hosts/state";', ""],
];

test("ESLint refuses a circle of types, and imports across layers", () => {
  const script = `const eslint = new (require("eslint").ESLint)();
    Promise.all(${JSON.stringify(CASES)}.map(([filePath, text]) => eslint.lintText(text, { filePath })))
      .then((all) => console.log(JSON.stringify(all.map(([{ messages }]) => messages.map((it) => it.message).join()))));`;
  const said = JSON.parse(execFileSync(process.execPath, ["-e", script], { cwd: checkout, encoding: "utf8" }));
  expect(said).toEqual(CASES.map(([, , words]) => words && expect.stringContaining(words)));
});
