// The text formats of a host's files.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { shellQuote } from "../core/text";
import type { HostFile } from "./workload";

export type Settings = Record<string, string | number | readonly (string | number)[]>;

/** A file for bash to source. Lists become arrays. */
export function envFile(values: Settings): string {
  return Object.entries(values)
    .map(
      ([key, value]) =>
        `${key}=${typeof value === "object" ? `(${value.map(shellQuote).join(" ")})` : shellQuote(value)}\n`,
    )
    .join("");
}

/** What has the host's shell run these words, and read none of them. */
export const commandLine = (words: readonly string[]): string => `${envFile({ WORDS: words })}exec "\${WORDS[@]}"`;

/** Reads a script from the `scripts` folder beside a module. A checkout on Windows may have given it CRLF line ends. */
export function script(folder: string, name: string): string {
  return readFileSync(join(folder, "scripts", name), "utf8").replaceAll("\r\n", "\n");
}

/** Several of them, by name. */
export const scripts = (folder: string, ...names: string[]): Record<string, string> =>
  Object.fromEntries(names.map((name) => [name, script(folder, name)]));

/** A unit's sections. Values are Croft's own text: a user's reaches a unit only through a file. */
export type Unit = Record<string, Record<string, string | number | readonly string[]>>;

export function unitText(unit: Unit): string {
  const lines = (entries: Unit[string]): string[] =>
    Object.entries(entries).flatMap(([key, value]) => [value].flat().map((item) => `${key}=${item}\n`));
  return Object.entries(unit)
    .map(([section, entries]) => `[${section}]\n${lines(entries).join("")}`)
    .join("\n");
}

/** A unit that starts at boot, once it has been enabled. */
export function unitFile(name: string, unit: Unit): HostFile & { content: string } {
  const content = unitText({ ...unit, Install: { WantedBy: "multi-user.target" } });
  return { path: `/etc/systemd/system/${name}`, content, restarts: name, bootstrap: true };
}
