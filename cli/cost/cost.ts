// `croft cost`.
import { SECOND } from "../../components/core/duration";
import { CroftError, messageOf } from "../../components/core/errors";
import { centsOf, HetznerApi, type Prices, pricesIn } from "../../components/hosts/commands";
import { planMachines, registry } from "../../components/services/commands";
import { readConfig } from "../read-config";
import { pulumi } from "../stack";
import { printJson, printTable } from "../table";

const RETRY_TIMEOUT = 10 * SECOND;
const NO_TOKEN =
  "Hetzner's price list needs a token.\n    fix: set HCLOUD_TOKEN, or hcloud:token in the stack's config";

/** An environment is named after its stack. */
function tokenOf(stack: string | undefined): string {
  if (process.env.HCLOUD_TOKEN) return process.env.HCLOUD_TOKEN;
  try {
    const { ok, stdout } = pulumi(stack, ["config", "get", "hcloud:token"]);
    if (ok) return stdout;
  } catch {
    // Without Pulumi there is no stack to have one.
  }
  throw new CroftError(NO_TOKEN);
}

async function fetchPrices(stack: string | undefined): Promise<Prices> {
  const answer = new HetznerApi({ token: tokenOf(stack) }, RETRY_TIMEOUT).pricing().catch((error: unknown) => {
    throw new CroftError(`Cannot get Hetzner's prices: ${messageOf(error)}`);
  });
  return pricesIn(await answer);
}

export async function cost(file: string, { env, json }: { env?: string; json?: boolean }): Promise<void> {
  const config = readConfig(file, env);
  const machines = planMachines({ environment: "", ...config }, registry(config.plugins));
  const prices = await fetchPrices(env);
  const servers = machines.map(({ volumes = [], ...machine }) => {
    const gigabytes = volumes.reduce((sum, { size, existing }) => sum + (existing ? 0 : size), 0);
    const { server, addresses, volumes: storage } = centsOf(prices, machine, gigabytes);
    const parts = { server: server / 100, addresses: addresses / 100, volumes: storage / 100 };
    return { ...machine, gigabytes, ...parts, monthly: (server + addresses + storage) / 100 };
  });
  const monthly = Math.round(100 * servers.reduce((sum, it) => sum + it.monthly, 0)) / 100;
  const leftOut = [
    `VAT (${prices.vat_rate}% for this account)`,
    "traffic beyond what a server includes",
    "object storage, domains and Kubernetes clusters",
    ...machines.flatMap(({ name, volumes }) =>
      volumes ? [] : `any volumes of "${name}", whose type does not say if it keeps data`,
    ),
    ...machines.flatMap(({ volumes = [] }) =>
      volumes.flatMap(({ existing }) => (existing ? `the existing volume ${existing}` : [])),
    ),
    "differences on existing servers, which may have an older price, or a type or location other than the default",
  ];
  const { currency } = prices;
  if (json) return printJson({ currency, monthly, servers, leftOut });
  const rows = servers.map((it) => [
    ...[it.name, it.type, it.location, it.server.toFixed(2), it.addresses.toFixed(2)],
    ...[`${it.volumes.toFixed(2)} (${it.gigabytes} GB)`, it.monthly.toFixed(2)],
  ]);
  const total = ["Total", "", "", "", "", "", monthly.toFixed(2)];
  printTable(["NAME", "TYPE", "LOCATION", "SERVER", "ADDRESSES", "VOLUMES", `${currency} A MONTH`], [...rows, total]);
  console.log(`\nThis leaves out:\n${leftOut.map((line) => `  ${line}`).join("\n")}`);
}
