// What it costs a site on a shared server that another is added or removed, on a booted guest.
import { type Tally, underLoad } from "../support/load";
import { appImage, removeServers } from "../support/system";
import { SITE, Tenants } from "../support/tenants";
import { inTurn } from "./measure";

const failed = (tallies: Tally[]) =>
  `${tallies.flatMap(({ failures }) => failures).length} of ${tallies.reduce((sum, { sent }) => sum + sent, 0)}`;

export async function measure(): Promise<string[][]> {
  const team = new Tenants("bench");
  const site = { ...SITE, server: "main", stateless: true, image: appImage("v1") };
  team.services = { web: site, other: { ...site, enabled: false } };
  await team.up();
  await team.get("web");
  const during = (enabled: boolean) => () => underLoad(team.url("web"), () => team.change("other", { enabled }));
  const results = await inTurn({ added: during(true), removed: during(false) });
  await removeServers();
  return Object.entries(results)
    .flatMap(([change, rounds]) => [
      [`Failed requests while a service is ${change}: new connections`, failed(rounds.map(({ fresh }) => fresh))],
      ["The same on reused connections", failed(rounds.map(({ kept }) => kept))],
    ])
    .map((row) => [...row, "", "", "", ""]);
}
