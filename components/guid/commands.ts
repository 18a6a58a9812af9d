// What commands do in a cluster.
import { CroftError } from "../core/errors";
import { closest } from "../core/schema/suggest";
import type { Caller } from "./caller";
import { DISPLAY_NAME } from "./derive";
import { discoverTypes } from "./discovery";
import { GuidLocator } from "./locator";

export { type Caller, type CallerOptions, kubeCaller } from "./caller";

/** The resources that a GUID names: those of one type, as kubectl calls it, or else of all. */
export async function locateGuid(guid: string, type: string | undefined, caller: Caller) {
  const all = await discoverTypes(caller);
  const types = type === undefined ? all : all.filter(({ names }) => names.includes(type.toLowerCase()));
  if (type !== undefined && types.length === 0) {
    const plurals = all.map(({ plural }) => plural);
    const meant = closest(type, plurals);
    throw new CroftError(
      `The cluster has no type "${type}". ${meant ? `Did you mean "${meant}"?` : "See kubectl api-resources."}`,
    );
  }
  const searches = types.map(async ({ apiVersion, plural, kind }) => {
    const { metadata } = (await new GuidLocator({ apiVersion, plural }).get(guid, caller)) ?? {};
    return metadata
      ? [{ guid, apiVersion, kind, namespace: metadata.namespace, displayName: metadata.annotations?.[DISPLAY_NAME] }]
      : [];
  });
  return (await Promise.all(searches)).flat();
}
