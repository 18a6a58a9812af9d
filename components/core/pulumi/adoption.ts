// How a program takes part in `croft adopt`. That command names a folder in `ADOPTION`, and previews until nothing more
// is found: each run imports what the folder lists, and adds what it then finds.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type * as pulumi from "@pulumi/pulumi";
import { CroftError } from "../errors";
import { lazy } from "../values";

export const ADOPTION = "CROFT_ADOPTION";

/** The id to import, for the resource that has these arguments. It stays unknown while an argument that it needs is. */
export type Finder = (args: never, opts: pulumi.InvokeOptions) => pulumi.Output<string | undefined>;

export interface Found {
  type: string;
  name: string;
  id: string;
}

const finders = new Map<string, Finder>();
const listIn = (folder: string): string => join(folder, "found.jsonl");

export function registerFinders(byType: Record<string, Finder>): void {
  for (const [type, finder] of Object.entries(byType)) finders.set(type, finder);
}

export function readFound(folder: string): Found[] {
  const lines = existsSync(listIn(folder)) ? readFileSync(listIn(folder), "utf8").split("\n") : [];
  return lines.filter(Boolean).map((line) => JSON.parse(line) as Found);
}

const known = lazy(() => readFound(process.env[ADOPTION] ?? ""));
const seen = new WeakSet<pulumi.Resource>();

const adopt: pulumi.ResourceTransformation = ({ resource, type, name, props, opts }) => {
  const find = finders.get(type);
  // Each component above a resource hands it this transformation.
  if (!find || opts.id || seen.has(resource)) return undefined;
  seen.add(resource);
  const [found, rival] = known().filter((entry) => entry.type === type && entry.name === name);
  if (rival) throw new CroftError(`Two resources are called "${name}", so they cannot be adopted. Rename a component.`);
  if (found) {
    // An import changes nothing. What differs from the program shows in the next preview.
    const given = Object.keys(props).filter((key) => props[key] !== undefined);
    return { props, opts: { ...opts, import: found.id, ignoreChanges: given } };
  }
  find(props as never, { parent: opts.parent, provider: opts.provider }).apply((id) => {
    if (id) appendFileSync(listIn(process.env[ADOPTION] ?? ""), `${JSON.stringify({ type, name, id })}\n`);
  });
  return undefined;
};

/** A component's options. Outside `croft adopt` they are as given. */
export function withAdoption(opts?: pulumi.ComponentResourceOptions): pulumi.ComponentResourceOptions | undefined {
  return process.env[ADOPTION] ? { ...opts, transformations: [...(opts?.transformations ?? []), adopt] } : opts;
}
