// Writes a new project, whole or not at all.
import fs from "node:fs";
import path from "node:path";
import { CroftError, messageOf, orFail } from "../../components/core/errors";
import { decodeText } from "../../components/core/files";
import { toLabel } from "../../components/core/names";
import { manifestOf, projectFiles } from "./files";

/** It starts the names of servers, volumes and buckets, which have at most 63 characters. */
const LONGEST_NAME = 30;

/** Pulumi would read these in the place of Pulumi.yaml. */
const OTHER_PROJECT_FILES = ["Pulumi.yml", "Pulumi.json"];

const isName = (name: string): boolean => /^[a-z][a-z0-9]*(-[a-z0-9]+)*$/.test(name) && name.length <= LONGEST_NAME;

function chooseName(dir: string, given: string | undefined): string {
  const name = given ?? path.basename(path.resolve(dir));
  if (isName(name)) return name;
  throw new CroftError(
    `${given === undefined ? "The folder's name " : ""}${JSON.stringify(name)} cannot name a project. It must be at most ` +
      `${LONGEST_NAME} lower-case letters, digits and single hyphens, start with a letter, and not end with a hyphen.\n` +
      `    fix: give one such as --name ${isName(toLabel(name)) ? toLabel(name) : "my-app"}`,
  );
}

function checkManifest(file: string): void {
  const readType = (): unknown => (JSON.parse(decodeText(fs.readFileSync(file))) as { type?: unknown }).type;
  if (orFail(`Cannot read ${file}`, readType, "repair it, or choose an empty folder") !== "module") return;
  throw new CroftError(`${file} has "type": "module", but the program is CommonJS.\n    fix: remove that line`);
}

function writeAll(dir: string, files: Record<string, string>): void {
  const written: string[] = [];
  try {
    fs.mkdirSync(dir, { recursive: true });
    for (const [name, text] of Object.entries(files)) {
      const descriptor = fs.openSync(path.join(dir, name), "wx");
      written.push(name);
      fs.writeFileSync(descriptor, text);
      fs.closeSync(descriptor);
    }
  } catch (error) {
    for (const name of written) fs.rmSync(path.join(dir, name));
    throw new CroftError(`Cannot write the project in ${dir}: ${messageOf(error)}`);
  }
}

function entriesOf(dir: string): string[] {
  try {
    return fs.readdirSync(dir);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return [];
    throw new CroftError(`Cannot use ${dir} as a folder: ${messageOf(error)}`);
  }
}

/** Adds the lines that a file lacks. */
function addMissingLines(file: string, wanted: string): void {
  orFail(`Cannot add to ${file}`, () => {
    const text = fs.readFileSync(file, "utf8");
    const lacking = wanted.split("\n").filter((line) => line && !text.split(/\r?\n/).includes(line));
    if (lacking.length > 0) fs.appendFileSync(file, `${/[^\n]$/.test(text) ? "\n" : ""}${lacking.join("\n")}\n`);
  });
}

/** A package.json that is there stays as it is, and a .gitignore gets the lines that it lacks. */
export function writeProject(dir: string, given?: string): { name: string; files: string[] } {
  const name = chooseName(dir, given);
  const present = entriesOf(dir);
  const { ".gitignore": ignored = "", ...files } = projectFiles(name);
  const conflicts = [...Object.keys(files), ...OTHER_PROJECT_FILES].filter((file) => present.includes(file));
  if (conflicts.length > 0) {
    throw new CroftError(
      `${path.resolve(dir)} has ${conflicts.join(", ")} already, so nothing was written.\n` +
        "    fix: choose an empty folder, or move those files away",
    );
  }
  if (present.includes("package.json")) checkManifest(path.join(dir, "package.json"));
  if (present.includes(".gitignore")) addMissingLines(path.join(dir, ".gitignore"), ignored);
  else files[".gitignore"] = ignored;
  if (!present.includes("package.json")) files["package.json"] = manifestOf(name);
  writeAll(dir, files);
  return { name, files: Object.keys(files) };
}
