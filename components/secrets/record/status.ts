import type { Status } from "../annotations";
import type { Tick } from "./clock-provider";
import type { History } from "./rotation";

/** Where one key stands. It holds no value. */
export interface KeyStatus {
  secret: string;
  key: string;
  status: Status;
  /** When the value's age began. */
  since: string;
  /** When it is due to rotate, or null if never. */
  dueAt: string | null;
  due: boolean;
  failure?: string;
}

/** `ticks` are those of the secret's clock. One that the record has not seen tells of a run that did not finish. */
export function keyStatuses(
  secret: string,
  history: History,
  ticks: Record<string, Tick> | undefined,
  now: number,
): KeyStatus[] {
  return Object.entries(history.keys).map(([key, { since, dueAt, tick, rotated, failure: stored }]) => {
    const due = Date.parse(dueAt ?? "") <= now;
    const unfinished = due && ticks?.[key] !== undefined && ticks[key].at !== tick;
    const failure = stored ?? (unfinished ? "The last pulumi up began to rotate it, and did not finish." : undefined);
    return {
      secret,
      key,
      status: failure ? "failed" : rotated ? "regenerated" : "generated",
      since,
      dueAt: dueAt ?? null,
      due,
      failure,
    };
  });
}
