import { REFUSALS } from "../support/refusals";

test.each(REFUSALS)("the CLI refuses %s", async (_, run) => {
  const { status, stderr, expected } = await run();
  expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringMatching(expected) });
  expect(stderr).not.toMatch(/^\s+at /m);
  expect(stderr.length).toBeLessThan(100_000);
});
