// Whether a server has what its services may use.
import type { Limit } from "./workload";

const GIB = 1024 ** 3;
const rounded = (amount: number): number => Number(amount.toFixed(2));

/** `memory` is in GB, as Hetzner counts it. */
export function overcommitted(
  limits: readonly Limit[],
  type: { name: string; memory: number; cores: number },
): string[] {
  const sum = (of: (limit: Limit) => number): number => rounded(limits.reduce((all, limit) => all + of(limit), 0));
  const memory = sum(({ bytes = 0, share = 0 }) => bytes / GIB + share * type.memory);
  const cpus = sum(({ cpus = 0 }) => cpus);
  const fix = "Lower them, or choose a larger hetznerInstanceType.";
  const risk = "so the kernel may kill any service on the server when memory runs out";
  return [
    ...(memory > type.memory
      ? [`The memory limits add up to ${memory} GiB, but a ${type.name} has ${type.memory}, ${risk}. ${fix}`]
      : []),
    ...(cpus > type.cores ? [`The CPU limits add up to ${cpus}, but a ${type.name} has ${type.cores}. ${fix}`] : []),
  ];
}
