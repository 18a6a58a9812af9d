export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** In seconds. */
export async function time(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/** Runs the contenders in turn, round after round, so that a slow spell of the machine falls on all of them. */
export async function inTurn<T>(
  contenders: Record<string, () => Promise<T>>,
  rounds = 3,
): Promise<Record<string, T[]>> {
  const results: Record<string, T[]> = {};
  for (let round = 1; round <= Number(process.env.CROFT_BENCH_ROUNDS ?? rounds); round++) {
    for (const [name, run] of Object.entries(contenders)) {
      const result = await run();
      (results[name] ??= []).push(result);
      console.error(`round ${round}, ${name}: ${JSON.stringify(result)}`);
    }
  }
  return results;
}

const show = (values: number[], unit: string) => `${Number(median(values).toPrecision(3))} ${unit}`;
const verdict = (met: boolean) => (met ? "met" : "**missed**");

/** A row that compares two medians. The lowest and the highest ratio of a single round follow in brackets. */
export function ratioRow(what: string, ours: number[], baseline: number[], unit: string, most?: number): string[] {
  const ratio = median(ours) / median(baseline);
  const target = most === undefined ? ["", ""] : [`≤ ${most}`, verdict(ratio <= most)];
  const each = ours.map((value, round) => value / baseline[round]);
  const range = `(${Math.min(...each).toFixed(2)}–${Math.max(...each).toFixed(2)})`;
  return [what, show(ours, unit), show(baseline, unit), `${ratio.toFixed(2)} ${range}`, ...target];
}

export function limitRow(what: string, ours: number[], unit: string, limit: number): string[] {
  return [what, show(ours, unit), "", "", `< ${limit} ${unit}`, verdict(median(ours) < limit)];
}

export const plainRow = (what: string, ours: number[], unit: string) => [what, show(ours, unit), "", "", "", ""];
