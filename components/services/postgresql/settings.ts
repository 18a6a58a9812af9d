// The values in postgresql.conf with which the server would not start, as far as a setting's name tells their kind.
import type { Problem } from "../../core/errors";

const SIZES = ["B", "kB", "MB", "GB", "TB"];
const TIMES = ["us", "ms", "s", "min", "h", "d"];

/** An extension's settings have a dot in their names, and are of any kind. */
const UNITS: [name: RegExp, units: string[], example: string][] = [
  [/^\w+_(mem|buffers|size)$/, SIZES, "512MB"],
  [/^\w+_(timeout|delay|naptime|interval|min_duration\w*)$/, TIMES, "30s"],
];

/** With a digit it may be an offset or a POSIX rule, which have too many forms to refuse any. */
function isTimeZone(zone: string): boolean {
  if (/\d|^(localtime|posixrules|factory)$/i.test(zone)) return true;
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone: zone.replace(/^posix\//, "") }));
  } catch {
    return false;
  }
}

function checkSetting(name: string, value: string): Omit<Problem, "path"> | undefined {
  if (/^(log_)?timezone$/.test(name) && !isTimeZone(value)) {
    return { message: `got "${value}", but must be a time zone`, fix: "write it like Europe/Berlin or UTC" };
  }
  const [, units, example] = UNITS.find(([pattern]) => pattern.test(name)) ?? [];
  const [, unit] = /^\s*(?!0x)[\d.]+\s*([a-z%]+)\s*$/i.exec(value) ?? [];
  if (!units || unit === undefined || units.includes(unit)) return undefined;
  return {
    message: `got "${value}", but its unit must be one of these (case-sensitive): ${units.join(", ")}`,
    fix: `write it like ${example}`,
  };
}

export function checkSettings(settings: Readonly<Record<string, string | number | boolean>>): Problem[] {
  return Object.entries(settings).flatMap(([name, value]) => {
    const problem = checkSetting(name, String(value));
    return problem ? [{ path: ["settings", name], ...problem }] : [];
  });
}
