// Brings a bucket's versioning, lifecycle rules and CORS rules in line with what is declared.
import { randomBytes } from "node:crypto";
import { CroftError } from "../core/errors";
import type { BucketClient } from "./api/client";
import { S3Error } from "./api/http";
import { sameRules } from "./api/lifecycle";
import { type CorsRule, sameCors } from "./cors";
import type { LifecycleRule } from "./references";

export interface Settings {
  /** Whether the store keeps old versions. Left out, the setting is left alone. */
  versioning?: boolean;
  /** All lifecycle rules. Left out, they are left alone. */
  rules?: LifecycleRule[];
  /** All CORS rules. Left out, they are left alone. */
  cors?: CorsRule[];
}

interface Setting {
  what: string;
  /** Whether it was declared otherwise before. An answer that shows it as set may then be from before that. */
  changed: boolean;
  isSet: () => Promise<boolean>;
  set: () => Promise<void>;
}

function unsupported({ store, bucket }: BucketClient, what: string, said: string): CroftError {
  return new CroftError(
    `The store at ${store.endpoint.url} does not support ${what} of the bucket "${bucket}" (${said}). ` +
      "Remove the setting, or use a store that has it.",
  );
}

/** Applies a setting and reads it back, as some stores accept what they do not support. */
async function apply(client: BucketClient, { what, changed, isSet, set }: Setting): Promise<void> {
  if (!changed && (await isSet())) return;
  try {
    await set();
  } catch (error) {
    if (!(error instanceof S3Error && (error.unsupported || error.status === 400))) throw error;
    // A store that lacks a feature cannot turn it off either.
    if (await isSet()) return;
    throw unsupported(client, what, error.message);
  }
  await client.lag.settle(isSet, what);
}

function applyRules(client: BucketClient, rules: LifecycleRule[], before: LifecycleRule[] = rules): Promise<void> {
  const what = "the expiry rules";
  // The rules' ids tell a store that has dropped a part of this write from one that does not show the write yet.
  const write = `croft-${randomBytes(4).toString("hex")}`;
  return apply(client, {
    what,
    changed: !sameRules(before, rules),
    set: () => client.setRules(rules, write),
    async isSet() {
      const live = await client.lifecycle();
      if (sameRules(live.rules, rules)) return true;
      if (!live.ids.some((id) => id.startsWith(write))) return false;
      throw unsupported(client, what, "it accepted the request, but did not keep the setting");
    },
  });
}

/** A setting that was declared before and is no longer is turned off. One that never was is left alone. */
export async function configure(client: BucketClient, wanted: Settings, before: Settings = {}): Promise<void> {
  const versioning = wanted.versioning ?? (before.versioning ? false : undefined);
  const rules = wanted.rules ?? (before.rules?.length ? [] : undefined);
  if (versioning !== undefined) {
    await apply(client, {
      what: "the versioning",
      changed: before.versioning === !versioning,
      isSet: async () => (await client.versioning()) === versioning,
      set: () => client.setVersioning(versioning),
    });
  }
  if (rules !== undefined) await applyRules(client, rules, before.rules);
  const cors = wanted.cors ?? (before.cors?.length ? [] : undefined);
  if (cors !== undefined) {
    await apply(client, {
      what: "the CORS rules",
      changed: !sameCors(before.cors ?? cors, cors),
      isSet: async () => sameCors(await client.cors(), cors),
      set: () => client.setCors(cors),
    });
  }
}
