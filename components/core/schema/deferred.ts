import type { z } from "zod";

/** A value that is not known while the input is validated. Only fields made with `input()` accept one. */
export class Deferred {
  /** Returns what stands for this value once a field with that schema has accepted it. */
  expecting(_schema: z.ZodType): Deferred {
    return this;
  }
}

/** Text from a config file that holds `${secret:path}`. `Platform` fills it in from the secret store. */
export class SecretText extends Deferred {
  constructor(readonly parts: readonly (string | { secret: string })[]) {
    super();
  }

  toJSON(): string {
    return this.parts.map((part) => (typeof part === "string" ? part : `\${secret:${part.secret}}`)).join("");
  }
}
