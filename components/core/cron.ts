// Schedules in cron's five fields.

export interface CronField {
  /** In rising order. */
  values: number[];
  /** Whether it begins with an asterisk. Where neither field of days does, a day has to match only one of them. */
  starred: boolean;
  /** Whether a step is longer than the field, as 90 minutes is. It then selects only the first value. */
  oversteps: boolean;
}

export type Cron = Record<"minute" | "hour" | "day" | "month" | "weekday", CronField>;

const MACROS = new Map([
  ...["@yearly", "@annually"].map((macro) => [macro, "0 0 1 1 *"] as const),
  ["@monthly", "0 0 1 * *"],
  ["@weekly", "0 0 * * 0"],
  ...["@daily", "@midnight"].map((macro) => [macro, "0 0 * * *"] as const),
  ["@hourly", "0 * * * *"],
]);

const MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split(" ");
export const WEEKDAYS = "sun mon tue wed thu fri sat".split(" ");

/** `names` are those of the values from the least on. */
function parseField(text: string, least: number, most: number, names: readonly string[] = []): CronField | undefined {
  const number = (word: string): number =>
    names.includes(word) ? least + names.indexOf(word) : /^\d+$/.test(word) ? Number(word) : NaN;
  const values = new Set<number>();
  let oversteps = false;
  for (const item of text.split(",")) {
    const [match, from, to, step] = /^(?:[*?]|(\w+)(?:-(\w+))?)(?:\/([1-9]\d*))?$/.exec(item) ?? [];
    const first = from === undefined ? least : number(from);
    const last = to !== undefined ? number(to) : from === undefined || step ? most : first;
    if (match === undefined || !(least <= first && first <= last && last <= most)) return undefined;
    oversteps ||= Number(step) > most - least + 1;
    for (let value = first; value <= last; value += Number(step ?? 1)) values.add(value);
  }
  return { values: [...values].sort((a, b) => a - b), starred: /^[*?]/.test(text), oversteps };
}

/** Sunday is 0. It is also 7, where that is `lastWeekday`. */
export function parseCron(text: string, lastWeekday: 6 | 7): Cron | undefined {
  const fields = (MACROS.get(text) ?? text).trim().toLowerCase().split(/\s+/);
  const [minutes = "", hours = "", days = "", months = "", weekdays = ""] = fields;
  const cron = {
    minute: parseField(minutes, 0, 59),
    hour: parseField(hours, 0, 23),
    day: parseField(days, 1, 31),
    month: parseField(months, 1, 12, MONTHS),
    weekday: parseField(weekdays, 0, lastWeekday, WEEKDAYS),
  };
  return fields.length === 5 && Object.values(cron).every(Boolean) ? (cron as Cron) : undefined;
}
