// A secret's values under mocks that do not run the record's provider.
import * as pulumi from "@pulumi/pulumi";
import {
  placeholderCertificate,
  placeholderPrivateKey,
  placeholderPublicKey,
  placeholderText,
} from "../../core/pulumi/placeholders";
import { toBase64 } from "../../core/text";
import type { KeyPlan, Parts } from "../key-plans";
import type { Supply } from "./candidates";
import type { Request, Values } from "./rotation";

const PLACEHOLDERS: Record<keyof Parts, (seed: string) => string> = {
  value: placeholderText,
  publicKey: placeholderPublicKey,
  certificate: placeholderCertificate,
  ca: placeholderCertificate,
};

/** For each key: the value to take over, or else what the mocks gave its candidate, or else a placeholder. */
export function mockedValues(
  name: string,
  plans: readonly KeyPlan[],
  supplies: readonly Supply[],
  seed: pulumi.Input<Request["seed"]>,
): pulumi.Output<Values> {
  const placeholders = plans.flatMap(({ parts, recipe }) =>
    (Object.entries(parts) as [keyof Parts, string][]).map(([role, key]) => {
      const make = role === "value" && recipe.algorithm ? placeholderPrivateKey : PLACEHOLDERS[role];
      return [key, toBase64(make(`${name}/${key}`))];
    }),
  );
  // In a preview these are unknown, and a test that waits for a value would never end.
  const offers = pulumi.runtime.isDryRun()
    ? []
    : [...supplies.map(({ candidate }) => candidate), pulumi.output(seed).apply((known) => known?.data)];
  return pulumi.all(offers).apply((known): Values => Object.assign(Object.fromEntries(placeholders), ...known));
}
