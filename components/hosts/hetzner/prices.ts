// What servers cost, from Hetzner's own list.
import { z } from "zod";
import { CroftError } from "../../core/errors";

const amount = z.object({ net: z.coerce.number() });
const byLocation = z.array(z.object({ location: z.string(), price_monthly: amount }));

/** The part of the answer to `GET /pricing` that is used. */
const answer = z.object({
  pricing: z.object({
    currency: z.string(),
    vat_rate: z.coerce.number(),
    server_types: z.array(z.object({ name: z.string(), prices: byLocation })),
    primary_ips: z.array(z.object({ type: z.string(), prices: byLocation })),
    volume: z.object({ price_per_gb_month: amount }),
  }),
});

export type Prices = z.output<typeof answer>["pricing"];

export function pricesIn(body: unknown): Prices {
  const { data, error } = answer.safeParse(body);
  if (data) return data.pricing;
  throw new CroftError(`Hetzner's price list has an unexpected format at ${error.issues[0]?.path.join(".")}.`);
}

/** For a month, without VAT, and in cents, so that the parts add up to the total. */
export function centsOf(prices: Prices, machine: { name: string; type: string; location: string }, gigabytes: number) {
  const { name, type, location } = machine;
  const here = (list: z.output<typeof byLocation> = []): number | undefined =>
    list.find((price) => price.location === location)?.price_monthly.net;
  const server = here(prices.server_types.find((it) => it.name === type)?.prices);
  const addresses = prices.primary_ips.flatMap((it) => here(it.prices) ?? []);
  if (server === undefined) {
    const listed = prices.server_types.filter((it) => here(it.prices) !== undefined).map((it) => it.name);
    throw new CroftError(
      `Hetzner lists no price for a ${type} in ${location}, which "${name}" asks for.\n` +
        `    fix: set hetznerInstanceType to one of: ${listed.join(", ")}`,
    );
  }
  return {
    server: Math.round(100 * server),
    addresses: Math.round(100 * addresses.reduce((sum, price) => sum + price, 0)),
    volumes: Math.round(100 * gigabytes * prices.volume.price_per_gb_month.net),
  };
}
