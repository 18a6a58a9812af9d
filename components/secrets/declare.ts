// The components of a config's `secrets`, and the values behind `${secret:path}`.
import * as pulumi from "@pulumi/pulumi";
import { CroftError } from "../core/errors";
import { isMocked } from "../core/pulumi/mocked";
import type { Placement } from "../core/pulumi/placement";
import { SecretText } from "../core/schema/deferred";
import { mapLeaves } from "../core/values";
import { splitSecretPath } from "./check";
import { GeneratedSecret } from "./generated-secret";
import { issuersOf } from "./key-plans";
import { withSharedClock } from "./record/clock";
import type { SecretEntry } from "./schema";
import { openStore, type PassStore } from "./store";
import { secretStoreOf } from "./store-choice";

/** A secret that someone put in the stack's config, which is Pulumi's own store, or else in the chosen store. */
function givenSecret(path: string, store: PassStore | undefined): pulumi.Output<string> {
  const value = new pulumi.Config("secret").getSecret(path);
  if (value) return value;
  const text = store?.read(path);
  // By the custom of pass, the lines after the first are notes.
  if (text !== undefined) return pulumi.secret(text.startsWith("-----BEGIN") ? text : text.replace(/\r?\n.*/s, ""));
  throw new CroftError(
    `\${secret:${path}} is neither a generated secret's key nor in the secret store. ` +
      `Set it with: ${store ? `pass insert ${path}` : `pulumi config set -s ${pulumi.getStack()} --secret secret:${path}`}`,
  );
}

/** A platform's generated secrets. Each is declared after those that it needs. */
export class Secrets {
  readonly components: Record<string, GeneratedSecret> = {};
  readonly #entries: Map<string, SecretEntry>;

  constructor(
    entries: readonly SecretEntry[],
    private readonly place: Placement,
  ) {
    this.#entries = new Map(entries.map((entry) => [place.key(entry), entry]));
    withSharedClock(place.platform, place.opts.parent, () => {
      for (const key of this.#entries.keys()) this.#declare(key);
    });
  }

  /** A copy of a part of the config, with an output in the place of each `${secret:path}`. */
  fill<T>(value: T): T {
    const part = (piece: SecretText["parts"][number]): pulumi.Input<string> => {
      if (typeof piece === "string") return piece;
      const { secret, key } = splitSecretPath(piece.secret);
      // A unit test must not read a person's real secrets.
      const store = isMocked() ? undefined : secretStoreOf(this.place.opts.parent);
      return this.#declare(secret)?.value(key) ?? givenSecret(piece.secret, openStore(store));
    };
    return mapLeaves(value, (leaf) =>
      leaf instanceof SecretText ? pulumi.concat(...leaf.parts.map(part)) : leaf,
    ) as T;
  }

  #declare(key: string): GeneratedSecret | undefined {
    const entry = this.#entries.get(key);
    if (!entry) return undefined;
    if (Object.hasOwn(this.components, key)) return this.components[key];
    const { place } = this;
    const issuers = Object.fromEntries(
      issuersOf(entry).map((name) => [name, this.#declare(place.key({ ...entry, name })) as GeneratedSecret]),
    );
    const args = { ...(!place.protect && { protect: false }), ...place.args(this.fill(entry)), issuers };
    return (this.components[key] = new GeneratedSecret(place.name(entry), args, place.opts));
  }
}
