import { randomInt } from "node:crypto";
import { z } from "zod";
import type { Inputs } from "../kind";

export const textInputs = {
  length: z.int().min(1),
  upper: z.boolean().default(true),
  lower: z.boolean().default(true),
  numeric: z.boolean().optional(),
  /** The deprecated name of `numeric`. */
  number: z.boolean().optional(),
  special: z.boolean().default(true),
  minUpper: z.int().default(0),
  minLower: z.int().default(0),
  minNumeric: z.int().default(0),
  minSpecial: z.int().default(0),
  overrideSpecial: z.string().optional(),
};
type TextInputs = Inputs<typeof textInputs>;

export const hasDigits = (inputs: { numeric?: unknown; number?: unknown }): boolean =>
  (inputs.numeric ?? inputs.number) !== false;

const SPECIAL = "!@#$%&*()-_=+[]{}<>:?";

const classesOf = (inputs: TextInputs) => [
  { characters: "ABCDEFGHIJKLMNOPQRSTUVWXYZ", enabled: inputs.upper, minimum: inputs.minUpper },
  { characters: "abcdefghijklmnopqrstuvwxyz", enabled: inputs.lower, minimum: inputs.minLower },
  { characters: "0123456789", enabled: hasDigits(inputs), minimum: inputs.minNumeric },
  { characters: inputs.overrideSpecial || SPECIAL, enabled: inputs.special, minimum: inputs.minSpecial },
];

export function textConflict(inputs: TextInputs): string | undefined {
  const classes = classesOf(inputs);
  const least = classes.reduce((sum, { minimum }) => sum + minimum, 0);
  if (inputs.length < least) return `length must be at least the sum of the minimums, ${least}, got ${inputs.length}`;
  if (inputs.number !== undefined && inputs.number !== hasDigits(inputs)) return "number and numeric must be the same";
  if (!classes.some(({ enabled }) => enabled)) return "one of upper, lower, numeric and special must be true";
  return undefined;
}

function draw(characters: string, count: number): string[] {
  if (count < 0) throw new Error("a minimum cannot be negative");
  const pool = [...characters];
  return Array.from({ length: count }, () => pool[randomInt(pool.length)] as string);
}

/** As upstream, a minimum counts even for a class that is switched off, and a repeated character weighs more. */
export function randomText(inputs: TextInputs): string {
  const classes = classesOf(inputs);
  const pool = classes.map(({ characters, enabled }) => (enabled ? characters : "")).join("");
  // Upstream keys the minimums by alphabet, so special characters that spell another class take its minimum's place.
  const minimums = new Map(classes.map(({ characters, minimum }) => [characters, minimum]));
  const required = [...minimums].flatMap(([characters, minimum]) => draw(characters, minimum));
  const text = draw(pool, inputs.length - required.length);
  for (const character of required) text.splice(randomInt(text.length + 1), 0, character);
  return text.join("");
}
