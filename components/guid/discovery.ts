import { CroftError } from "../core/errors";
import type { Caller } from "./caller";
import type { ResourceType } from "./locator";

export interface DiscoveredType extends ResourceType {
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
export async function discoverTypes(caller: Caller): Promise<DiscoveredType[]> {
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
        return {
          apiVersion,
          plural: name,
          kind,
          names: [...names, ...(group ? names.map((short) => `${short}.${group}`) : [])],
        };
      });
  });
  return (await Promise.all(lists)).flat();
}
