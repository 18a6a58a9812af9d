import { parseCron } from "../../core/cron";
import { HOUR, MINUTE } from "../../core/duration";

/** True for a schedule that Kubernetes and secureCodeBox both accept. */
export const isCron = (text: string): boolean => parseCron(text, 6) !== undefined;

/** The schedule that has this interval, in milliseconds, if there is one. */
export function cronFor(interval: number): string | undefined {
  const [minutes, hours] = [interval / MINUTE, interval / HOUR];
  if (Number.isInteger(minutes) && minutes < 60 && 60 % minutes === 0) return `*/${minutes} * * * *`;
  if (Number.isInteger(hours) && hours < 24 && 24 % hours === 0) return `0 */${hours} * * *`;
  return { 24: "0 0 * * *", 168: "0 0 * * 0" }[hours];
}
