// Hosts that are written to a folder instead of being reached by SSH.
import { existsSync, mkdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { ReleaseProps } from "./props";

function filesOf(
  { renderTo, server, rendered = {} }: ReleaseProps,
  except: readonly string[] = [],
): [string, string][] {
  if (renderTo === undefined) return [];
  const files = Object.entries(rendered).filter(([path]) => !except.includes(path));
  return files.map(([path, content]) => [join(renderTo, server, path), content]);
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
export function unrender(props: ReleaseProps, next?: ReleaseProps): void {
  for (const [path] of filesOf(props, next?.renderTo === props.renderTo ? next?.renderedByBase : [])) {
    rmSync(path, { force: true });
    try {
      for (let folder = dirname(path); folder !== join(props.renderTo ?? ""); folder = dirname(folder))
        rmdirSync(folder);
    } catch {
      // The folder holds more, or is gone.
    }
  }
}
