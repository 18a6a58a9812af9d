// Whatever the text, Croft's parsers give an answer or a CroftError.
import { answersOrRefuses, CASES } from "../support/fuzz";

test.each(CASES)("%s", (_, run) => {
  expect(() => run(answersOrRefuses)).not.toThrow();
});
