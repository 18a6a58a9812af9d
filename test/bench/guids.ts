import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { kubeCaller } from "../../components/guid/caller";
import { GuidLocator } from "../../components/guid/locator";
import { sandboxEnv } from "../support/exec";
import { times } from "./configs";
import { inTurn, median, ratioRow, time } from "./measure";

export async function measure(): Promise<string[][]> {
  const caller = kubeCaller({ kubeconfig: sandboxEnv.KUBECONFIG });
  const locator = new GuidLocator({ apiVersion: "v1", plural: "configmaps" });
  const guids: string[] = [];
  for (const namespace of times(100, (index) => `space-${index}`)) {
    await caller.request("POST", "/api/v1/namespaces", { metadata: { name: namespace } });
    const objects = times(50, () => ({ metadata: { namespace, name: randomUUID() }, data: { quota: "small" } }));
    await Promise.all(objects.map((object) => locator.create(object, caller)));
    guids.push(...objects.map(({ metadata }) => metadata.name));
  }

  async function listThenGet(guid: string) {
    const list = await caller.request("GET", `/api/v1/configmaps?fieldSelector=metadata.name%3D${guid}`);
    const { namespace } = list.body.items[0].metadata;
    return (await caller.request("GET", `/api/v1/namespaces/${namespace}/configmaps/${guid}`)).body;
  }
  /** The median milliseconds of a look-up, over two objects of each namespace. */
  const sample = (find) => async () => {
    const seconds: number[] = [];
    for (const guid of guids.filter((_, index) => index % 25 === 0))
      seconds.push(await time(async () => assert.equal((await find(guid)).metadata.name, guid)));
    return median(seconds) * 1000;
  };
  const { cached, listed } = await inTurn({
    cached: sample((guid) => locator.get(guid, caller)),
    listed: sample(listThenGet),
  });
  return [ratioRow(`Cached GUID look-up among ${guids.length}, beside a list and a get`, cached, listed, "ms", 0.5)];
}
