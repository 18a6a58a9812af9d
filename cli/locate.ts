import { Command } from "commander";
import { CroftError } from "../components/core/errors";
import { compact } from "../components/core/values";
import { withExits } from "./exits";
import { printJson, printTable } from "./table";

interface Options {
  type?: string;
  namespace?: string[];
  kubeconfig?: string;
  context?: string;
  json?: boolean;
}

async function locate(guid: string, { type, namespace, kubeconfig, context, json }: Options): Promise<void> {
  const { kubeCaller, locateGuid } =
    require("../components/guid/commands") as typeof import("../components/guid/commands");
  const found = await locateGuid(guid, type, kubeCaller(compact({ kubeconfig, context, namespaces: namespace })));
  if (found.length === 0) throw new CroftError(`Nothing that you can read is named ${guid}.`);
  if (json) return printJson(found);
  const rows = found.map((item) => [item.kind, item.namespace, item.displayName]);
  printTable(["KIND", "NAMESPACE", "DISPLAY NAME"], rows);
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
