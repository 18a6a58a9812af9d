// Ticks when a key's age is up, so that a plain `pulumi up` makes a new candidate for it. Like the record, it works in
// `check`, so a preview knows which keys tick.
import type { dynamic } from "@pulumi/pulumi";
import { mapValues } from "../../core/values";

export interface Tick {
  count: number;
  at: string;
}

export interface ClockState {
  /** By key: its age in milliseconds, and what else replaces its value, which starts that age anew. */
  keys: Record<string, { age: number; identity: string }>;
  ticks?: Record<string, Tick>;
}

export function advanceClock(olds: Partial<ClockState>, keys: ClockState["keys"], now: number): Record<string, Tick> {
  return mapValues(keys, ({ age, identity }, name) => {
    const last = olds.ticks?.[name];
    if (last && olds.keys?.[name]?.identity === identity && Date.parse(last.at) + age > now) return last;
    // The clocks of format version 1 count from 1. So a key that comes from one gets a new candidate, ready for when it is due.
    return { count: last ? last.count + 1 : 0, at: new Date(now).toISOString() };
  });
}

export const provider: dynamic.ResourceProvider<ClockState, ClockState> = {
  check: async (olds, news) => ({ inputs: { ...news, ticks: advanceClock(olds, news.keys, Date.now()) } }),
  create: async (state) => ({ id: "clock", outs: state }),
  update: async (_id, _olds, news) => ({ outs: news }),
};
