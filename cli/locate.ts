import { Command } from "commander";
import { CroftError } from "../components/core/errors";
import { closest } from "../components/core/schema/suggest";
import { compact } from "../components/core/values";
import { kubeCaller } from "../components/guid/caller";
import { DISPLAY_NAME } from "../components/guid/derive";
import { discoverTypes } from "../components/guid/discovery";
import { GuidLocator } from "../components/guid/locator";
import { withExits } from "./exits";
import { printJson, printTable } from "./table";

interface Options {
  type?: string;
  namespace?: string[];
  kubeconfig?: string;
  context?: string;
  json?: boolean;
}

async function locate(
  guid: string,
  { type, namespace: namespaces, kubeconfig, context, json }: Options,
): Promise<void> {
  const caller = kubeCaller(compact({ kubeconfig, context, namespaces }));
  const all = await discoverTypes(caller);
  const types = type === undefined ? all : all.filter(({ names }) => names.includes(type.toLowerCase()));
  if (type !== undefined && types.length === 0) {
    const meant = closest(
      type,
      all.map(({ plural }) => plural),
    );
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
  const found = (await Promise.all(searches)).flat();
  if (found.length === 0) throw new CroftError(`Nothing that you can read is named ${guid}.`);
  if (json) printJson(found);
  else
    printTable(
      ["KIND", "NAMESPACE", "DISPLAY NAME"],
      found.map(({ kind, namespace, displayName }) => [kind, namespace, displayName]),
    );
}

export const locateCommand = withExits(new Command("locate"), {
  0: "it was found",
  1: "there is none, it is not unique, or the cluster cannot be read",
})
  .description("Find the Kubernetes resource that a GUID names.")
  .argument("<guid>", "the GUID, with any prefix")
  .option("-t, --type <type>", "the resource's type, as for kubectl (default: every type)")
  .option(
    "-n, --namespace <name>",
    "one of your namespaces, if you may not list across the cluster; repeatable",
    (name, names: string[] = []) => [...names, name],
  )
  .option("--kubeconfig <file>", "the kubeconfig (default: kubectl's)")
  .option("--context <name>", "its context (default: the current one)")
  .option("--json", "print JSON")
  .action(locate);
