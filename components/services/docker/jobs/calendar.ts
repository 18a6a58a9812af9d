// A cron schedule as systemd's calendar events.
import { type Cron, parseCron, WEEKDAYS } from "../../../core/cron";

const DAYS_IN_MONTH = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

export const parseSchedule = (text: string): Cron | undefined => parseCron(text.trim(), 7);

const eitherDay = ({ day, weekday }: Cron): boolean => !day.starred && !weekday.starred;

export const everFires = (cron: Cron): boolean =>
  eitherDay(cron) || cron.month.values.some((month) => (cron.day.values[0] ?? 0) <= (DAYS_IN_MONTH[month - 1] ?? 0));

/** The schedule fires when any of them does. They hold only numbers and Croft's own words, beside the zone. */
export function calendarsOf(cron: Cron, timeZone: string): string[] {
  const list = (field: keyof Cron, count: number): string =>
    cron[field].values.length === count ? "*" : cron[field].values.join(",");
  const names = WEEKDAYS.filter((_, index) => cron.weekday.values.some((value) => value % 7 === index));
  const weekdays = names.length === 7 ? "" : `${names.join(",")} `;
  const event = (onWeekdays: string, days: string): string =>
    `${onWeekdays}*-${list("month", 12)}-${days} ${list("hour", 24)}:${list("minute", 60)}:00 ${timeZone}`;
  return eitherDay(cron) ? [event("", list("day", 31)), event(weekdays, "*")] : [event(weekdays, list("day", 31))];
}
