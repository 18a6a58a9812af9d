// Trying again after a failure, and asking until the answer is the awaited one.
import { DelegateBackoff, handleWhen, type IRetryBackoffContext, retry as retryPolicy } from "cockatiel";

/** In milliseconds. */
export interface Schedule {
  /** The pause before each attempt after the first. */
  pauses: readonly number[];
  /** With this, the last pause is repeated until the time is up. */
  timeout?: number;
}

/** Pauses that grow from `first` to `last`. */
export const backoff = (first: number, last: number, factor = 2): number[] =>
  first < last ? [first, ...backoff(first * factor, last, factor)] : [last];

function repeat<T>(
  attempt: (retries: number) => Promise<T>,
  { pauses, timeout }: Schedule,
  isTransient: (error: Error) => boolean,
  isDone: (result: T) => unknown,
): Promise<T> {
  const deadline = performance.now() + (timeout ?? Infinity);
  const timeLeft = (): number => Math.max(0, deadline - performance.now());
  const failures = handleWhen((error) => isTransient(error) && timeLeft() > 0);
  const pause = ({ attempt }: IRetryBackoffContext<unknown>): number =>
    Math.min(pauses[attempt - 1] ?? pauses.at(-1) ?? 0, timeLeft());
  return retryPolicy(
    failures.orWhenResult((result) => !isDone(result as T) && timeLeft() > 0),
    { maxAttempts: timeout === undefined ? pauses.length : Infinity, backoff: new DelegateBackoff(pause) },
  ).execute((context) => attempt(context.attempt));
}

/** The first result of `attempt`. It throws the first error that is not transient, or else the last one. */
export const retry = <T>(
  attempt: (retries: number) => Promise<T>,
  schedule: Schedule,
  isTransient: (error: NodeJS.ErrnoException) => boolean = () => true,
): Promise<T> => repeat(attempt, schedule, isTransient, () => true);

/** The first answer that `isDone` holds for, or else the last one. An error ends it. */
export const poll = <T>(
  ask: () => Promise<T>,
  schedule: Schedule,
  isDone: (answer: T) => boolean = Boolean,
): Promise<T> => repeat(ask, schedule, () => false, isDone);
