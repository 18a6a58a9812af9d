import { CroftError } from "./errors";

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS: readonly (readonly [RegExp, number])[] = [
  [/^(s|secs?|seconds?)$/i, SECOND],
  // A capital M could mean months.
  [/^(m|[Mm]ins?|[Mm]inutes?)$/, MINUTE],
  [/^(h|hrs?|hours?)$/i, HOUR],
  [/^(d|days?)$/i, DAY],
  [/^(w|weeks?)$/i, 7 * DAY],
  [/^(y|years?)$/i, 365 * DAY],
];
const LONGEST = 100 * 365 * DAY;

/** Reads `30d`, `720h`, `1h30m` or `30 days` as milliseconds. Undefined unless it is between 1 s and 100 years. */
export function parseDuration(text: string): number | undefined {
  const part = /(\d+(?:\.\d+)?) *([a-z]+) */iy;
  const trimmed = text.trim();
  let total = 0;
  while (part.lastIndex < trimmed.length) {
    const [, amount, unit = ""] = part.exec(trimmed) ?? [];
    const size = UNITS.find(([pattern]) => pattern.test(unit))?.[1];
    if (size === undefined) return undefined;
    total += Number(amount) * size;
  }
  return total >= SECOND && total <= LONGEST ? Math.round(total) : undefined;
}

/** The milliseconds of a duration that a schema has accepted. */
export function milliseconds(text: string): number {
  const value = parseDuration(text);
  if (value === undefined) throw new CroftError(`"${text}" is not a duration`);
  return value;
}

/** The same in whole seconds, rounded up. */
export const seconds = (text: string): number => Math.ceil(milliseconds(text) / SECOND);

/** A length of time in its two largest units, such as `29d 23h`. */
export function formatDuration(ms: number): string {
  const total = Math.floor(Math.abs(ms) / SECOND);
  const amounts = [total / 86400, (total / 3600) % 24, (total / 60) % 60, total % 60].map(Math.floor);
  const first = amounts.findIndex((amount) => amount > 0);
  if (first < 0) return "0s";
  return amounts
    .flatMap((amount, index) => (amount > 0 && index <= first + 1 ? [`${amount}${"dhms"[index]}`] : []))
    .join(" ");
}
