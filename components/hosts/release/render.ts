// Hosts that are written to a folder instead of being reached by SSH.
import { existsSync, mkdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { redact } from "../ssh/jobs";
import type { ReleaseProps } from "../ssh/target";
import { IMAGE_FILE } from "../workload";

function filesOf({ renderTo, server, rendered = {}, image, secrets }: ReleaseProps): [string, string][] {
  if (renderTo === undefined) return [];
  const all = { ...rendered, ...(image && { [IMAGE_FILE]: `${redact(image, secrets)}\n` }) };
  return Object.entries(all).map(([path, content]) => [join(renderTo, server, path), content]);
}

export function render(props: ReleaseProps): void {
  for (const [path, content] of filesOf(props)) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content, { mode: 0o600 });
  }
}

export function isRendered(props: ReleaseProps): boolean {
  return filesOf(props).every(([path, content]) => existsSync(path) && readFileSync(path, "utf8") === content);
}

/** Removes the files that were rendered and the folders that this empties, and nothing that anyone else put there. */
export function unrender(props: ReleaseProps): void {
  for (const [path] of filesOf(props)) {
    rmSync(path, { force: true });
    try {
      for (let folder = dirname(path); folder !== join(props.renderTo ?? ""); folder = dirname(folder))
        rmdirSync(folder);
    } catch {
      // The folder holds more, or is gone.
    }
  }
}
