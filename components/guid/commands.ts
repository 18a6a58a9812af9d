// What commands do in a cluster.
import { CroftError } from "../core/errors";
import { closest } from "../core/schema/suggest";
import type { Caller } from "./caller";
import { DISPLAY_NAME } from "./derive";
import { GuidLocator, type ResourceType } from "./locator";

export { type Caller, type CallerOptions, kubeCaller } from "./caller";

interface DiscoveredType extends ResourceType {
  kind: string;
  /** What kubectl accepts for it, in lower case. */
  names: string[];
}

interface ApiResource {
  name: string;
  kind: string;
  verbs: string[];
  shortNames?: string[];
}

/** The types of resource that a cluster can list, each at its preferred version. */
async function discoverTypes(caller: Caller): Promise<DiscoveredType[]> {
  const groups = await caller.request("GET", "/apis");
  if (groups.status !== 200)
    throw new CroftError(`The API server answered ${groups.status} when asked for its types. Check the credentials.`);
  const versions = (groups.body as { groups: { preferredVersion: { groupVersion: string } }[] }).groups.map(
    ({ preferredVersion }) => preferredVersion.groupVersion,
  );
  const lists = ["v1", ...versions].map(async (apiVersion) => {
    const group = apiVersion.includes("/") ? apiVersion.split("/")[0] : undefined;
    // An aggregated API that is down has no resources, and should not hide the others.
    const { body } = await caller.request("GET", `/${group ? "apis" : "api"}/${apiVersion}`);
    const resources = (body as { resources?: ApiResource[] }).resources ?? [];
    return resources
      .filter(({ name, verbs }) => !name.includes("/") && verbs.includes("list") && verbs.includes("create"))
      .map(({ name, kind, shortNames = [] }) => {
        const names = [name, kind.toLowerCase(), ...shortNames];
        const qualified = group ? names.map((short) => `${short}.${group}`) : [];
        return { apiVersion, plural: name, kind, names: [...names, ...qualified] };
      });
  });
  return (await Promise.all(lists)).flat();
}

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
