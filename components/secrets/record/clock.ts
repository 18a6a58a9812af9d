// Declares the clocks that say when a key needs a new candidate.
import type * as pulumi from "@pulumi/pulumi";
import { Component } from "../../core/pulumi/component";
import { DynamicResource } from "../../core/pulumi/dynamic";
import { lazy } from "../../core/values";
import { CLOCK_SUFFIX, sharedClockKey } from "../state";
import type { ClockState, Tick } from "./clock-provider";

type Ages = ClockState["keys"];
type TickOf = (key: string) => pulumi.Output<Tick | undefined>;

class RotationClock extends DynamicResource {
  declare readonly ticks: pulumi.Output<Record<string, Tick> | undefined>;

  constructor(name: string, keys: pulumi.Input<Ages>, parent: pulumi.Resource) {
    super("RotationClock", name + CLOCK_SUFFIX, { keys, ticks: undefined }, { parent });
  }

  tickOf(key: string): pulumi.Output<Tick | undefined> {
    return this.ticks.apply((ticks) => ticks?.[key]);
  }
}

/** By the parent of the secrets that are being declared. */
const shared = new WeakMap<pulumi.Resource, (secret: string, ages: Ages) => TickOf>();

/** The secrets that `declare` puts under `parent`, whose name begins theirs, have one clock between them. */
export function withSharedClock(name: string, parent: pulumi.Resource, declare: () => void): void {
  const all: Ages = {};
  // The promise is resolved once `declare` has returned.
  const clock = lazy(
    () =>
      new RotationClock(
        name,
        Promise.resolve().then(() => all),
        parent,
      ),
  );
  shared.set(parent, (secret, ages) => {
    for (const [key, age] of Object.entries(ages)) all[sharedClockKey(name, secret, key)] = age;
    return (key) => clock().tickOf(sharedClockKey(name, secret, key));
  });
  try {
    declare();
  } finally {
    shared.delete(parent);
  }
}

/** Puts a secret's keys on the clock that it may share, or else on one of its own. */
export function declareTicks(name: string, ages: Ages, secret: pulumi.Resource, mayShare: boolean): TickOf {
  const parent = mayShare ? Component.parentOf(secret) : undefined;
  const join = parent && shared.get(parent);
  if (join) return join(name, ages);
  const clock = lazy(() => new RotationClock(name, ages, secret));
  return (key) => clock().tickOf(key);
}
