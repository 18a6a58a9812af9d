import { z } from "zod";
import { checked, duration, type Fault, name, object, textWithout } from "../../../core/schema/parts";
import { duplicates } from "../../../core/schema/suggest";
import { words } from "../words";
import { everFires, parseSchedule } from "./calendar";

function scheduleFault(text: string): Fault | undefined {
  const cron = parseSchedule(text);
  const fix = 'write it like "0 3 * * *" for 03:00 each day, or "@hourly"';
  if (!cron) {
    const fields =
      "minute (0-59), hour (0-23), day (1-31), month (1-12) and weekday (0-7), with ranges in ascending order";
    return { rule: `must be a cron schedule of five fields: ${fields}`, fix };
  }
  const [tooShort] = Object.entries(cron).find(([, { oversteps }]) => oversteps) ?? [];
  if (tooShort) {
    const rule = `must not have a step that is larger than its field's range, because the count of the ${tooShort} restarts at the end of the range`;
    return { rule, fix: 'put the step in the next field, as "0 */2 * * *" does for every two hours' };
  }
  return everFires(cron) ? undefined : { rule: "must name a day that exists in one of its months", fix };
}

function knownAs(timeZone: string): string | undefined {
  try {
    return new Intl.DateTimeFormat("en", { timeZone }).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
}

/** Node also takes offsets, abbreviations and any case, which the host has no files for. */
function zoneFault(text: string): Fault | undefined {
  const known = knownAs(text);
  const isMiscased = known !== text && known?.toLowerCase() === text.toLowerCase();
  if (known && !isMiscased && /^(UTC|[A-Z][A-Za-z]+(\/[A-Z][\w+-]*)+)$/.test(text)) return undefined;
  const fault = { rule: "must be UTC, or a zone of the tz database", fix: "write it like Europe/Berlin" };
  return isMiscased ? { ...fault, exactFix: `write ${known}` } : fault;
}

const job = object({
  /** The job's name, as used by `croft jobs`. */
  name,
  /**
   * When the job runs: a five-field cron expression, or a shorthand such as `@daily`.
   * @example schedule: "0 3 * * *"
   */
  schedule: textWithout(scheduleFault),
  /**
   * The schedule's time zone.
   * @default UTC
   * @example timeZone: "Europe/Berlin"
   */
  timeZone: textWithout(zoneFault).default("UTC"),
  /**
   * The command, as a list of arguments that replaces the image's `CMD`. It runs without a shell, and must not contain
   * secrets.
   * @example command: ["bin/report", "--all"]
   */
  command: words,
  /**
   * The job's timeout. A job that exceeds it is stopped and counts as failed.
   * @default 1h
   */
  timeout: duration.default("1h"),
});

export type JobConfig = z.output<typeof job>;

export const jobs = checked(z.array(job), (all) => duplicates([], "job", all));
