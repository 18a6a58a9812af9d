import type * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { CroftError, refuse } from "../core/errors";
import { objectId, readSecret } from "../core/kubernetes/objects";
import { digest, scopeLabels, shorten, toLabel } from "../core/names";
import { Component } from "../core/pulumi/component";
import type { HeldObject } from "../core/pulumi/holdings";
import { after, isPending } from "../core/pulumi/outputs";
import { scopeOf } from "../core/pulumi/scope";
import { dangling } from "../core/schema/suggest";
import { fromBase64 } from "../core/text";
import { canonicalJson, mapValues } from "../core/values";
import { handOut } from "../core/withheld";
import { annotationsOf, seedOf, type Status, statusOf } from "./annotations";
import { checkNeedsCluster } from "./check";
import { collectData, type Data, withFallback } from "./data";
import type { SecretSpec } from "./fields";
import type { HeldSecret } from "./holdings";
import { authorityOf, dataKeysOf, type KeyPlan, planKeys, PREVIOUS } from "./key-plans";
import { withLogin } from "./logins";
import type { CandidateArgs } from "./record/candidates";
import { declareContent, declareShell, type LiveArgs, PATCH_ANNOTATIONS } from "./record/live";
import { type RecordArgs, type ResolvedSecret, SecretRecord } from "./record/resource";
import type { Request } from "./record/rotation";
import { secretArgs } from "./schema";
import { secretStoreOf, storeEntry } from "./store-choice";

type Fields = z.input<typeof secretArgs>;

/** The name under which an issuer that is given as a component is looked up. */
const GIVEN_ISSUER = "given-issuer";

export type GeneratedSecretArgs = Omit<Fields, "issuer"> & {
  /** The CA that signs its certificates: a `GeneratedSecret`, a name in `issuers`, or a certificate and key. */
  issuer?: Fields["issuer"] | GeneratedSecret;
  /** The secrets that its own and its keys' `issuer` may name, under those names. */
  issuers?: Record<string, GeneratedSecret>;
  /** Changes the arguments of the resources that this component creates. */
  transform?: LiveArgs["transform"];
};

/**
 * Generated passwords, keys and certificates that rotate by age. With a namespace they are kept in a Kubernetes Secret.
 *
 * @example
 * const db = new GeneratedSecret("db", {
 *   namespace: "shop",
 *   keys: ["password"],
 *   age: "30d",
 *   static: { username: "shop" },
 *   templates: [{ name: "url", url: "postgres://{{username}}:{{password}}@db/shop" }],
 * });
 */
export class GeneratedSecret extends Component {
  /** The Secret's name. What uses it waits until the values are there. */
  readonly secretName: pulumi.Output<string>;
  /** Changes whenever a value does, and tells nothing of the values. */
  readonly checksum: pulumi.Output<string>;
  /** For a pod template, so that its pods start after the values exist, and restart when they change. */
  readonly podAnnotations: Record<string, pulumi.Output<string>>;
  /** Undefined while nothing has been generated. */
  readonly status: pulumi.Output<Status | undefined>;
  /** The keys that the secret has, less the hidden ones and those of previous values. */
  readonly keys: readonly string[];
  readonly nodes: { record: pulumi.CustomResource; secret?: k8s.core.v1.Secret; content?: k8s.core.v1.SecretPatch };
  readonly #spec: ResolvedSecret;
  readonly #data: Data;

  constructor(name: string, { issuers = {}, ...args }: GeneratedSecretArgs, opts?: pulumi.ComponentResourceOptions) {
    super("GeneratedSecret", name, opts);
    const given = args.issuer instanceof GeneratedSecret ? { [GIVEN_ISSUER]: args.issuer } : undefined;
    const spec = this.validate(secretArgs, given ? { ...args, issuer: GIVEN_ISSUER } : args, ["secret", "content"]);
    refuse(this.subject, checkNeedsCluster(spec));
    const plans = planKeys(spec);
    const protect = spec.protect ?? plans.some(({ policy }) => !policy.rotate);
    this.#spec = { ...spec, name: spec.name ?? toLabel(name), plans, protected: protect };
    this.note("objects", { subject: this.subject, protected: protect } satisfies HeldObject);
    this.note("secrets", heldSecret(this.subject, this.#spec));

    const existing = this.#readExisting();
    const record = this.#declareRecord(existing, { ...issuers, ...given });
    this.#data = collectData(spec, plans, record);
    this.nodes = { record, secret: existing, ...this.#declareLive(record, existing, args.transform) };

    const last = [this.nodes.content ?? record];
    const history = after(last, record.history);
    history.apply((known) => this.#reportFailure(known?.failure));
    this.keys = Object.keys(this.#visibleData()).filter((key) => !key.endsWith(PREVIOUS));
    this.secretName = after(last, this.#spec.name);
    this.status = history.apply((known) => known && statusOf(known));
    this.checksum = history.apply((known) => digest(`${known?.generatedAt} ${known?.changes}`));
    this.podAnnotations = { [`croft/${shorten(`${toLabel(name)}-secret`, 63)}`]: this.checksum };
    this.registerOutputs({ secretName: this.secretName, status: this.status });
  }

  /** A key's value as text, as a Pulumi secret. Outside an overlap, `<key>.previous` is the current value. */
  value(key: string): pulumi.Output<string> {
    return this.base64(key).apply(fromBase64);
  }

  /** A key's value in base64, as a Pulumi secret. It is the way to read raw bytes. */
  base64(key: string): pulumi.Output<string> {
    if (!Object.hasOwn(this.#data, key)) refuse(this.subject, [dangling([], "key", key, Object.keys(this.#data))]);
    return withFallback(this.#data, key).apply((value) => {
      if (value !== undefined || this.#spec.touch !== false) return value ?? "";
      throw new CroftError(`${this.subject} has no value for "${key}", because "touch: false" prevents generating it.`);
    });
  }

  #readExisting(): k8s.core.v1.Secret | undefined {
    const { adopt, namespace, name } = this.#spec;
    if (!adopt || !namespace) return undefined;
    return readSecret(`${this.componentName}-existing`, objectId(namespace, name), { parent: this });
  }

  #declareRecord(existing: k8s.core.v1.Secret | undefined, issuers: Record<string, GeneratedSecret>): SecretRecord {
    const spec = this.#spec;
    const store = secretStoreOf(this);
    const args: RecordArgs = {
      subject: this.subject,
      spec,
      label: spec.namespace ? objectId(spec.namespace, spec.name) : spec.name,
      issuerOf: (plan) => this.#issuer(plan, issuers),
      seed: seed(spec, existing),
      store: store?.type === "pass" ? { ...store, entry: storeEntry(scopeOf(spec), this.componentName) } : undefined,
    };
    return new SecretRecord(this.componentName, args, this);
  }

  #declareLive(record: SecretRecord, existing: k8s.core.v1.Secret | undefined, transform: LiveArgs["transform"]) {
    const spec = this.#spec;
    const { name, namespace, plans, touch = true } = spec;
    if (!namespace || (existing && !touch)) return undefined;
    const generated = plans.flatMap(dataKeysOf);
    const live: LiveArgs = {
      name,
      namespace,
      type: spec.type ?? "Opaque",
      labels: { ...spec.labels, ...scopeLabels(scopeOf(spec)) },
      annotations: record.history.apply((history) => ({
        ...spec.annotations,
        ...annotationsOf(spec, plans, history),
        ...PATCH_ANNOTATIONS,
      })),
      data: mapValues(this.#visibleData(), (value, key) =>
        generated.includes(key) ? value : this.#forPods(key, value),
      ),
      transform,
    };
    const shellOptions = { parent: this, dependsOn: record, ...(spec.protected && { protect: true }) };
    const shell = existing ? undefined : declareShell(this.componentName, live, shellOptions);
    // A patch's outputs hold the whole object, and those of an adopted one may hold its values in an annotation.
    const options = { parent: this, additionalSecretOutputs: existing ? ["metadata"] : [] };
    const content = declareContent(this.componentName, { ...live, name: shell?.metadata.name ?? name }, options);
    return { secret: existing ?? shell, content };
  }

  #visibleData(): Data {
    const hidden = this.#spec.plans.filter((plan) => plan.hidden).flatMap(dataKeysOf);
    return Object.fromEntries(Object.entries(this.#data).filter(([key]) => !hidden.includes(key)));
  }

  #reportFailure(failure: string | undefined): void {
    if (!failure) return;
    const message = `${this.subject}: ${failure} Its old value stays in place.`;
    // An error would end the preview, and with it the update that marks the Secret as failed.
    if (!pulumi.runtime.isDryRun()) throw new CroftError(message);
    void pulumi.log.warn(message, this);
  }

  #forPods(key: string, base64: Data[string]): Data[string] {
    return base64.apply((known) => {
      handOut(fromBase64(known ?? ""), `"${key}" of ${this.subject} would give pods`);
      return known;
    });
  }

  #issuer({ issuer }: KeyPlan, issuers: Record<string, GeneratedSecret>): CandidateArgs["issuer"] {
    if (typeof issuer !== "string") return issuer && { ...issuer, trusted: false };
    const secret = Object.hasOwn(issuers, issuer) ? issuers[issuer] : undefined;
    if (secret) return secret.#asIssuer();
    const problem = dangling(["issuer"], "secret", issuer, Object.keys(issuers));
    refuse(this.subject, [{ ...problem, fix: "pass it in issuers" }]);
  }

  #asIssuer(): CandidateArgs["issuer"] {
    const authority = authorityOf(this.#spec);
    if (!authority)
      throw new CroftError(`${this.subject} holds no CA, so it cannot be an issuer. Give it "isCa: true".`);
    const { value, certificate = "", ca } = authority.parts;
    const { adopt, initial, touch = true } = this.#spec;
    return {
      certificate: this.value(certificate),
      privateKey: this.value(value),
      root: authority.issuer && ca ? this.value(ca) : undefined,
      trusted: touch && !adopt && !initial && authority.policy.rotate,
    };
  }
}

function heldSecret(subject: string, { protect = true, plans }: ResolvedSecret): HeldSecret {
  const keys = plans.map(({ name, policy, recipe }) => {
    const plain = !policy.rotate && !isPending(recipe);
    return [name, { fixed: !policy.rotate, ...(plain && { recipe: canonicalJson(recipe) }) }] as const;
  });
  return { subject, keepsKeys: protect, keys: Object.fromEntries(keys) };
}

function seed(
  { initial, registries, placeholders = [] }: SecretSpec,
  existing?: k8s.core.v1.Secret,
): pulumi.Input<Request["seed"]> {
  if (!existing) return initial && pulumi.output(initial);
  return pulumi.all([existing.data, existing.metadata, initial]).apply(([data, metadata, given]) => {
    const live = seedOf(registries ? withLogin(data ?? {}) : (data ?? {}), metadata?.annotations ?? {}, placeholders);
    const byCroft = Object.entries(PATCH_ANNOTATIONS).every(([key, value]) => metadata?.annotations?.[key] === value);
    return { ...given, ...live, byCroft, data: { ...given?.data, ...live?.data } };
  });
}
