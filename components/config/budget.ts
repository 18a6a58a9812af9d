// Counts what one config takes in, over all its files, so that no input can take much time or memory.
import { CroftError, formatProblem, type Location } from "../core/errors";
import { formatCount, TOTALS } from "../core/schema/limits";

const SPLIT = "leave out what Croft does not deploy, or split the platform into several stacks";

/** Input past a limit. It ends the reading at once, so it is the only mistake that is reported. */
export class LimitError extends CroftError {
  constructor(location: Location, message: string, fix: string = SPLIT) {
    super(formatProblem({ path: [], location, message, fix }));
  }
}

export class Budget {
  readonly #left: Record<keyof typeof TOTALS, number> = { ...TOTALS };

  /** `subject` comes before "more than". */
  spend(kind: keyof typeof TOTALS, amount: number, at: Location, subject = "the config and its files have"): void {
    this.#left[kind] -= amount;
    if (this.#left[kind] < 0) throw new LimitError(at, `${subject} more than ${formatCount(TOTALS[kind])} ${kind}`);
  }
}
