// Waiting for a store whose servers learn of a new bucket or setting one by one, so that old and new answers alternate.
import { formatDuration, MINUTE } from "../../core/duration";
import { CroftError } from "../../core/errors";
import { poll, retry } from "../../core/retry";
import { S3Error } from "./http";

/** How long one step on one bucket waits in all. */
const LIMIT = 3 * MINUTE;
const PAUSE = 500;
/** How many answers in a row must agree: at once on a store that has shown no lag, and with pauses on one that has. */
const STREAK = { prompt: 5, lagging: 10 };
/** How often a surprising answer is asked for again before it is believed. */
const RECHECKS = { pauses: Array<number>(20).fill(PAUSE) };
/** A `Lag` keeps the time limit itself. */
const ENDLESS = { pauses: [PAUSE], timeout: Infinity };
const NEVER_SHOWN = " If that never helps, the store does not support the setting.";

/** The store took a change, and does not show it yet. */
export class StillLagging extends CroftError {}

/** The first answer that is as expected, or else the last one of about ten seconds. */
export const doubting = <T>(ask: () => Promise<T>, isExpected: (answer: T) => boolean): Promise<T> =>
  poll(ask, RECHECKS, isExpected);

/** The waits of one step on one bucket, which share one time limit. */
export class Lag {
  /** Set at the first sign of lag. */
  #deadline: number | undefined;

  constructor(
    private readonly url: string,
    private readonly bucket: string,
  ) {}

  #checkDeadline(failure: string, hint = ""): void {
    this.#deadline ??= performance.now() + LIMIT;
    if (performance.now() < this.#deadline) return;
    throw new StillLagging(
      `The store at ${this.url} still ${failure} the bucket "${this.bucket}" after ${formatDuration(LIMIT)}. ` +
        `Croft has kept the bucket. Run the same command again.${hint}`,
    );
  }

  /** Sends a request about a bucket that is known to exist, until it reaches a server that is ready for it. */
  request<T>(send: () => Promise<T>): Promise<T> {
    return retry(send, ENDLESS, (error) => {
      const lagging = error instanceof S3Error && ["NoSuchBucket", "OperationAborted"].includes(error.code);
      if (lagging) this.#checkDeadline(`answers ${error.code} for`);
      return lagging;
    });
  }

  /** Waits until the store steadily shows `what` of the bucket, or the bucket itself. */
  async settle(isShown: () => Promise<boolean>, what?: string): Promise<void> {
    let streak = 0;
    const isSteady = async (): Promise<boolean> => {
      streak = (await isShown()) ? streak + 1 : 0;
      if (streak > 0 && this.#deadline === undefined) return streak >= STREAK.prompt || isSteady();
      if (streak >= STREAK.lagging) return true;
      this.#checkDeadline(what ? `does not show ${what} of` : "does not show", what && NEVER_SHOWN);
      return false;
    };
    await poll(isSteady, ENDLESS);
  }
}
