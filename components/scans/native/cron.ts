import { HOUR, MINUTE } from "../../core/duration";

const MACRO = /^@(yearly|annually|monthly|weekly|daily|midnight|hourly)$/;

/** Each field's least and greatest value, and the names of its values from the least on. */
const FIELDS: readonly (readonly [number, number, string[]?])[] = [
  [0, 59],
  [0, 23],
  [1, 31],
  [1, 12, "jan feb mar apr may jun jul aug sep oct nov dec".split(" ")],
  [0, 6, "sun mon tue wed thu fri sat".split(" ")],
];

/** True for a schedule that Kubernetes and secureCodeBox both accept. */
export function isCron(text: string): boolean {
  const fields = text.trim().toLowerCase().split(/\s+/);
  if (fields.length !== FIELDS.length) return MACRO.test(text);
  return FIELDS.every(([least, most, names = []], index) => {
    const number = (word: string): number =>
      names.includes(word) ? least + names.indexOf(word) : /^\d+$/.test(word) ? Number(word) : NaN;
    return (fields[index] ?? "").split(",").every((item) => {
      const [match, from, to = from] = /^(?:[*?]|(\w+)(?:-(\w+))?)(?:\/[1-9]\d*)?$/.exec(item) ?? [];
      if (from === undefined || to === undefined) return match !== undefined;
      return least <= number(from) && number(from) <= number(to) && number(to) <= most;
    });
  });
}

/** The schedule that has this interval, in milliseconds, if there is one. */
export function cronFor(interval: number): string | undefined {
  const [minutes, hours] = [interval / MINUTE, interval / HOUR];
  if (Number.isInteger(minutes) && minutes < 60 && 60 % minutes === 0) return `*/${minutes} * * * *`;
  if (Number.isInteger(hours) && hours < 24 && 24 % hours === 0) return `0 */${hours} * * *`;
  return { 24: "0 0 * * *", 168: "0 0 * * 0" }[hours];
}
