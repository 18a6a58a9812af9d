// Amounts of memory and lengths of bodies.
import type { z } from "zod";
import { textWhere } from "./parts";

/** As in Docker, `512m`, `512MB` and `512Mi` are one size. Not a number, unless the text is a size. */
export function bytesOf(text: string): number {
  const [, amount, unit = ""] = /^(\d{1,9}(?:\.\d+)?) ?([kmg])i?b?$/i.exec(text.trim()) ?? [];
  return Math.round(Number(amount) * 1024 ** ("kmg".indexOf(unit.toLowerCase()) + 1));
}

const MOST = "1024Gi";

export const sizeFrom = (least: string, example: string = "512Mi or 2Gi"): z.ZodString =>
  textWhere(
    (text) => bytesOf(least) <= bytesOf(text) && bytesOf(text) <= bytesOf(MOST),
    `must be a size from ${least} to ${MOST}, with a unit of Ki, Mi or Gi`,
    `write it like ${example}`,
  );
