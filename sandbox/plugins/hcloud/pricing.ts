// The answer to `GET /pricing`. It has Hetzner's form, and prices that are made up.
import { LOCATIONS, SERVER_TYPES } from "./catalog";

const VAT = 0.19;
const TERABYTE = 2 ** 40;

const amount = (net: number): object => ({ net: net.toFixed(10), gross: (net * (1 + VAT)).toFixed(16) });

/** Outside Europe, all costs half as much again. */
function pricesAt(locations: readonly string[], base: number, more: object = {}): object[] {
  return locations.map((location) => {
    const monthly = /^(fsn|nbg|hel)/.test(location) ? base : 1.5 * base;
    return { location, price_hourly: amount(monthly / 625), price_monthly: amount(monthly), ...more };
  });
}

export function pricing(): object {
  const traffic = { included_traffic: 20 * TERABYTE, price_per_tb_traffic: amount(1) };
  return {
    currency: "EUR",
    vat_rate: (100 * VAT).toFixed(6),
    server_backup: { percentage: "20.0000000000" },
    server_types: SERVER_TYPES.map(({ name, cores, memory, locations }, index) => ({
      ...{ id: index + 1, name },
      prices: pricesAt(locations, cores + memory, traffic),
    })),
    load_balancer_types: [{ id: 1, name: "lb11", prices: pricesAt(LOCATIONS, 7, traffic) }],
    primary_ips: [{ type: "ipv4", prices: pricesAt(LOCATIONS, 0.5) }],
    floating_ips: ["ipv4", "ipv6"].map((type) => ({ type, prices: pricesAt(LOCATIONS, 3) })),
    volume: { price_per_gb_month: amount(0.05) },
    image: { price_per_gb_month: amount(0.01) },
  };
}
