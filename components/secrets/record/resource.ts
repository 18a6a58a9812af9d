// Declares a secret's clock, candidates and record.
import * as pulumi from "@pulumi/pulumi";
import { DynamicResource } from "../../core/pulumi/dynamic";
import { isMocked } from "../../core/pulumi/mocked";
import { isPending } from "../../core/pulumi/outputs";
import { canonicalJson } from "../../core/values";
import type { SecretSpec } from "../fields";
import type { KeyPlan } from "../key-plans";
import { KEY_PREFIX, RECORD_SUFFIX, type RecordState } from "../state";
import { type CandidateArgs, declareCandidate, type Supply } from "./candidates";
import { declareTicks } from "./clock";
import { mockedValues } from "./mocked-values";
import type { History, Request, Values } from "./rotation";

/** A secret's arguments, with what follows from them. */
export interface ResolvedSecret extends SecretSpec {
  name: pulumi.Input<string>;
  plans: readonly KeyPlan[];
  /** Whether Pulumi refuses to delete it. */
  protected: boolean;
}

export interface RecordArgs {
  subject: string;
  spec: ResolvedSecret;
  label: pulumi.Input<string>;
  issuerOf: (plan: KeyPlan) => CandidateArgs["issuer"];
  seed?: pulumi.Input<Request["seed"]>;
  store: RecordState["store"];
}

/** The one place that a secret's values are kept and read from. */
export class SecretRecord extends DynamicResource {
  /** Undefined under Pulumi's mocks, which run no provider. */
  declare readonly history: pulumi.Output<History | undefined>;
  declare readonly values: pulumi.Output<Values>;
  readonly #mocked: pulumi.Output<Values> | undefined;

  constructor(name: string, args: RecordArgs, parent: pulumi.Resource) {
    const { subject, spec, label, seed, store } = args;
    const { adopt, touch = true, staticBase64, templates, registries } = spec;
    const request = {
      subject,
      touch,
      // By default this holds even once the last key that never rotates is gone from the program.
      protect: spec.protect ?? true,
      seed: seed && pulumi.secret(seed),
      keys: requestKeys(name, args, parent),
    };
    const inputs = {
      label,
      adopt,
      request,
      store,
      given: pulumi.secret({ static: spec.static, staticBase64, templates, registries }),
      history: undefined,
      values: pulumi.secret({}),
    };
    super("SecretRecord", name + RECORD_SUFFIX, inputs, {
      parent,
      ...(spec.protected && { protect: true }),
      additionalSecretOutputs: ["values", "given"],
    });
    this.#mocked = isMocked() ? mockedValues(name, spec.plans, Object.values(request.keys), seed) : undefined;
  }

  /** One value in base64. It is known in a preview even where others are not, which `apply` could not give. */
  stored(key: string): pulumi.Output<string | undefined> {
    const value = pulumi.secret(this.values[KEY_PREFIX + key]);
    if (!this.#mocked) return value;
    return pulumi.all([value, this.#mocked]).apply(([own, mocked]): string | undefined => own ?? mocked[key]);
  }
}

/** The part of a recipe that is always plain, with the revision: what a candidate is made anew for. */
function identityOf({ recipe: { commonName, dnsNames, ipAddresses, ...plain }, policy }: KeyPlan): string {
  return canonicalJson({ ...plain, revision: policy.revision });
}

function requestKeys(
  name: string,
  { spec: { plans, touch = true }, label, issuerOf }: RecordArgs,
  parent: pulumi.Resource,
): Record<string, Supply> {
  const ages = Object.fromEntries(
    plans.flatMap((plan) => {
      const { age } = plan.policy;
      return touch && age !== undefined ? [[plan.name, { age, identity: identityOf(plan) }] as const] : [];
    }),
  );
  // A key that changes clocks gets its next value early, and a certificate would be expiring meanwhile.
  const mayShare = plans.every(({ recipe }) => recipe.format !== "certificate");
  const tickOf = declareTicks(name, ages, parent, mayShare);
  const requests = plans.map((plan) => {
    const tick = Object.hasOwn(ages, plan.name) ? tickOf(plan.name) : undefined;
    const identity = identityOf(plan);
    const generation = tick?.apply((now) => `${identity} ${now?.count}`) ?? identity;
    const issuer = issuerOf(plan);
    const request = {
      recipe: isPending(plan.recipe)
        ? pulumi.unsecret(pulumi.output(plan.recipe).apply(canonicalJson))
        : canonicalJson(plan.recipe),
      parts: plan.parts,
      policy: plan.policy,
      tick: tick?.apply((now) => now?.at),
      issuer: issuer?.certificate,
      ...(touch &&
        declareCandidate(`${name}-key+${plan.name}`, { plan, generation, issuer, fallbackName: label }, { parent })),
    };
    return [plan.name, request] as const;
  });
  return Object.fromEntries(requests);
}
