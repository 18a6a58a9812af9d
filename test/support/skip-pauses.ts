/**
 * In each test of the calling block, a pause between two attempts ends at once, and moves `performance.now` on by its
 * length. That clock otherwise stands still, so a busy machine changes nothing. Other timers run as they are.
 */
export function skipPauses(): void {
  const realTimeout = setTimeout;
  let now = 0;
  beforeEach(() => {
    jest.spyOn(performance, "now").mockImplementation(() => now);
    jest.spyOn(globalThis, "setTimeout").mockImplementation((callback, delay = 0, ...rest) => {
      const caller = new Error().stack.split("\n").find((line, index) => index > 1 && !line.includes("jest-mock"));
      if (!caller?.includes("cockatiel")) return realTimeout(callback, delay, ...rest);
      now += delay;
      return realTimeout(callback, 0);
    });
  });
  afterEach(() => jest.restoreAllMocks());
}
