import * as pulumi from "@pulumi/pulumi";

type Tracker = (promise: Promise<unknown>, context: unknown) => Promise<unknown>;

/** The SDK keeps a stack trace for each of its promises, which it shows only with PULUMI_DEBUG_PROMISE_LEAKS. */
function skipPromiseTraces(): void {
  let promises: { debuggablePromise?: Tracker };
  try {
    promises = require("@pulumi/pulumi/runtime/debuggable") as typeof promises;
  } catch {
    // It is no public module. An SDK without it is only slower.
    return;
  }
  const track = promises.debuggablePromise;
  if (!track) return;
  const untraced: Tracker = (promise, context) => {
    const limit = Error.stackTraceLimit;
    Error.stackTraceLimit = 0;
    try {
      return track(promise, context);
    } finally {
      Error.stackTraceLimit = limit;
    }
  };
  Reflect.set(promises, "debuggablePromise", untraced);
}

/**
 * Turns off three aids to debugging in Pulumi's SDK that slow every run: source maps in stack traces, a stack trace for
 * each of its promises, and `pulumi.log.debug`. It changes the whole process, so it is for a program to call, before it
 * declares anything. It does nothing while `CROFT_DEBUG` or `PULUMI_DEBUG_PROMISE_LEAKS` is set.
 */
export function speedUpSdk(): void {
  if (process.env.CROFT_DEBUG || process.env.PULUMI_DEBUG_PROMISE_LEAKS) return;
  Reflect.deleteProperty(Error, "prepareStackTrace");
  skipPromiseTraces();
  // The SDK sends the engine several debug lines for each resource, one after another, even without --debug.
  Reflect.set(pulumi.log, "debug", () => Promise.resolve());
}
