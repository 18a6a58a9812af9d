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
  if (found.length === 0) throw new CroftError(`No resource that you have access to is named ${guid}.`);
  if (json) return printJson(found);
  const rows = found.map((item) => [item.kind, item.namespace, item.displayName]);
  printTable(["KIND", "NAMESPACE", "DISPLAY NAME"], rows);
}

export const locateCommand = withExits(new Command("locate"), {
  0: "the resource was found",
  1: "no resource has the GUID, several have it, or the cluster cannot be read",
})
  .description("Find the Kubernetes resource that is named by a GUID.")
  .argument("<guid>", "the GUID, including its prefix")
  .option("-t, --type <type>", "the resource's type, as for kubectl (default: every type)")
  .option(
    "-n, --namespace <name>",
    "a namespace to search if you may not list cluster-wide; can be repeated",
    (name, names: string[] = []) => [...names, name],
  )
  .option("--kubeconfig <file>", "the kubeconfig file to use (default: the same as kubectl)")
  .option("--context <name>", "the kubeconfig context to use (default: the current context)")
  .option("--json", "print the result as JSON")
  .action(locate);
