// Counts what one config takes in, over all its files, so that no input can take much time or memory.
import { CroftError, formatProblem, type Location } from "../core/errors";
import { formatCount, TOTALS } from "../core/schema/limits";

/** Input past a limit. It ends the reading at once, so it is the only mistake that is reported. */
export class LimitError extends CroftError {
  constructor(location: Location, message: string, fix: string) {
    super(formatProblem({ path: [], location, message, fix }));
  }
}

const SPLIT = "leave out what Croft does not deploy, or split the platform into several stacks";

export const tooManyEntries = (subject: string, most: number, at: Location): LimitError =>
  new LimitError(at, `${subject} has more than ${formatCount(most)} entries`, SPLIT);

export class Budget {
  readonly spent: Record<keyof typeof TOTALS, number> = { values: 0, characters: 0, lines: 0, documents: 0 };

  /** `subject` comes before "more than". */
  spend(kind: keyof typeof TOTALS, amount: number, at: Location, subject = "the config and its files have"): void {
    this.spent[kind] += amount;
    this.expect(kind, 0, () => at, subject);
  }

  /** Refuses an amount that would not fit, and spends nothing. */
  expect(
    kind: keyof typeof TOTALS,
    amount: number,
    at: () => Location,
    subject = "the config and its files have",
  ): void {
    if (this.spent[kind] + amount <= TOTALS[kind]) return;
    throw new LimitError(at(), `${subject} more than ${formatCount(TOTALS[kind])} ${kind}`, SPLIT);
  }
}
