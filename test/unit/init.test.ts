import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { parse } from "yaml";
import { nextCommands } from "../../cli/init/next";
import { writeProject } from "../../cli/init/write";
import { loadConfig } from "../../components/config/load";

const work = fs.mkdtempSync(path.join(os.tmpdir(), "croft-init-"));
afterAll(() => fs.rmSync(work, { recursive: true }));

/** A folder with these files. Without any, it does not exist yet. */
function folder(files: Record<string, string> = {}, name = "shop"): string {
  const dir = path.join(fs.mkdtempSync(path.join(work, "in-")), name);
  for (const [file, text] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(dir, file)), { recursive: true });
    fs.writeFileSync(path.join(dir, file), text);
  }
  return dir;
}
const contents = (dir: string) =>
  Object.fromEntries(fs.readdirSync(dir).map((file) => [file, fs.readFileSync(path.join(dir, file), "utf8")]));

test.each(["shop", "null", "no", "a".repeat(30)])(
  "a project called %s is valid, and needs one server and no cluster",
  (name) => {
    const dir = folder({}, name);
    writeProject(dir);
    expect(parse(contents(dir)["Pulumi.yaml"], { version: "1.1" }).name).toBe(name);
    for (const environment of ["dev", "prod"]) {
      const variables = { SSH_ALLOW_FROM: "192.0.2.7" };
      const config = loadConfig(path.join(dir, "cloud.yaml"), { environment, variables });
      expect([config.name, config.namespace, config.warnings]).toEqual([name, undefined, []]);
      expect([config.servers.length, ...config.services.map(({ server }) => server)]).toEqual([1, "main", "main"]);
    }
  },
);

test("in an empty folder, nothing would fetch Croft's name from npm", () => {
  const dir = folder({}, "My Shop");
  expect(writeProject(dir, "shop").files).toEqual([
    "Pulumi.yaml",
    "index.js",
    "cloud.yaml",
    ".gitignore",
    "package.json",
  ]);
  expect(JSON.parse(contents(dir)["package.json"])).toEqual({ name: "shop", private: true });
  expect(nextCommands(dir).slice(0, 2)).toEqual([`cd '${dir}'`, expect.stringMatching(/^npm install \/\S+\.tgz /)]);
});

test("where Croft is installed, package.json stays", () => {
  const manifest = '{ "dependencies": { "pulumi-croft": "file:croft.tgz" } }';
  const dir = folder({ "package.json": manifest, "node_modules/pulumi-croft/package.json": "{}" });
  expect(writeProject(dir).files).not.toContain("package.json");
  expect(fs.readFileSync(path.join(dir, "package.json"), "utf8")).toBe(manifest);
  expect(nextCommands(dir).join()).not.toContain("npm install");
});

test.each([
  [{ ".gitignore": "mine", "cloud.yaml": "mine" }, "has cloud.yaml already"],
  [{ "Pulumi.yml": "name: mine" }, "has Pulumi.yml already"],
  [{ "package.json": '{ "type": "module" }' }, "the program is CommonJS"],
  [{ "package.json": "{" }, "Cannot read"],
])("beside %j it writes nothing", (files, message) => {
  const dir = folder(files);
  expect(() => writeProject(dir)).toThrow(message);
  expect(contents(dir)).toEqual(files);
});

test("a .gitignore keeps its lines, and gets those that it lacks", () => {
  const dir = folder({ ".gitignore": "node_modules\r\nmine" });
  writeProject(dir);
  expect(contents(dir)[".gitignore"]).toBe("node_modules\r\nmine\n.sandbox/\ncroft-state.*.json\n");
});

test("a file is no folder", () => {
  expect(() => writeProject(path.join(folder({ notes: "" }), "notes"))).toThrow(/^Cannot use .*notes as a folder/);
});

test.each([
  ["My Shop", undefined, /^The folder's name "My Shop" cannot name a project[^]*--name my-shop$/],
  ["shop", "", /^"" cannot name a project[^]*--name my-app$/],
  ["shop", "a".repeat(31), /at most 30 /],
])("in %s, the name %j is refused before the folder is made", (base, name, message) => {
  const dir = folder({}, base);
  expect(() => writeProject(dir, name)).toThrow(message);
  expect(fs.existsSync(dir)).toBe(false);
});
