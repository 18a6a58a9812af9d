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
import { SecretRecord } from "./record/resource";
import type { Request } from "./record/rotation";
import { secretArgs } from "./schema";
import { secretStoreOf, storeEntry } from "./store-choice";

type Fields = z.input<typeof secretArgs>;

export type GeneratedSecretArgs = Omit<Fields, "issuer"> & {
  /** The CA that signs its certificates: a `GeneratedSecret`, a name in `issuers`, or a certificate and key. */
  issuer?: Fields["issuer"] | GeneratedSecret;
  /** The secrets that its own and its keys' `issuer` may name, under those names. */
  issuers?: Record<string, GeneratedSecret>;
  /** Edits the arguments of the children. */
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
  readonly #spec: SecretSpec;
  readonly #data: Data;

  constructor(name: string, { issuers = {}, ...args }: GeneratedSecretArgs, opts?: pulumi.ComponentResourceOptions) {
    super("GeneratedSecret", name, opts);
    const byObject = args.issuer instanceof GeneratedSecret ? { "given-issuer": args.issuer } : undefined;
    const fields = byObject ? { ...args, issuer: "given-issuer" } : args;
    const spec = (this.#spec = this.validate(secretArgs, fields, ["secret", "content"]));
    refuse(this.subject, checkNeedsCluster(spec));
    const { namespace, touch = true } = spec;
    const secretName = spec.name ?? toLabel(name);
    const plans = planKeys(spec);
    const protect = spec.protect ?? plans.some(({ policy }) => !policy.rotate);
    this.note("objects", { subject: this.subject, protected: protect } satisfies HeldObject);
    this.note("secrets", held(this.subject, spec, plans));
    const existing =
      spec.adopt && namespace
        ? readSecret(`${name}-existing`, objectId(namespace, secretName), { parent: this })
        : undefined;

    const store = secretStoreOf(this);
    const record = new SecretRecord(
      name,
      {
        subject: this.subject,
        label: namespace ? objectId(namespace, secretName) : secretName,
        touch,
        adopt: spec.adopt,
        plans,
        issuerOf: (plan) => this.#issuer(plan, { ...issuers, ...byObject }),
        seed: seed(spec, existing),
        given: {
          static: spec.static,
          staticBase64: spec.staticBase64,
          templates: spec.templates,
          registries: spec.registries,
        },
        protect,
        keepFixedKeys: spec.protect ?? true,
        store: store && store.type !== "pulumi" ? { ...store, entry: storeEntry(scopeOf(spec), name) } : undefined,
      },
      this,
    );
    this.#data = collectData(spec, plans, record);
    const hidden = plans.filter((plan) => plan.hidden).flatMap(dataKeysOf);
    const data = Object.fromEntries(Object.entries(this.#data).filter(([key]) => !hidden.includes(key)));
    this.keys = Object.keys(data).filter((key) => !key.endsWith(PREVIOUS));

    this.nodes = { record, secret: existing };
    if (namespace && (touch || !existing)) {
      const generated = plans.flatMap(dataKeysOf);
      const live: LiveArgs = {
        name: secretName,
        namespace,
        type: spec.type ?? "Opaque",
        labels: { ...spec.labels, ...scopeLabels(scopeOf(spec)) },
        annotations: record.history.apply((history) => ({
          ...spec.annotations,
          ...annotationsOf(spec, plans, history),
          ...PATCH_ANNOTATIONS,
        })),
        data: mapValues(data, (value, key) => (generated.includes(key) ? value : this.#forPods(key, value))),
        transform: args.transform,
      };
      const shell = existing
        ? undefined
        : declareShell(name, live, { parent: this, dependsOn: record, ...(protect && { protect }) });
      // A patch's outputs hold the whole object, and those of an adopted one may hold its values in an annotation.
      const options = { parent: this, additionalSecretOutputs: existing ? ["metadata"] : [] };
      const content = declareContent(name, { ...live, name: shell?.metadata.name ?? secretName }, options);
      this.nodes = { record, secret: existing ?? shell, content };
    }

    const last = [this.nodes.content ?? record];
    const history = after(last, record.history);
    this.secretName = after(last, secretName);
    this.status = history.apply((known) => known && statusOf(known));
    this.checksum = history.apply((known) => digest(`${known?.generatedAt} ${known?.changes}`));
    this.podAnnotations = { [`croft/${shorten(`${toLabel(name)}-secret`, 63)}`]: this.checksum };
    history.apply((known) => {
      if (!known?.failure) return;
      const message = `${this.subject}: ${known.failure} Its old value stays in place.`;
      // An error would end the preview, and with it the update that marks the Secret as failed.
      if (!pulumi.runtime.isDryRun()) throw new CroftError(message);
      void pulumi.log.warn(message, this);
    });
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
      throw new CroftError(
        `${this.subject} has no value for "${key}", as "touch: false" keeps it from being generated.`,
      );
    });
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
    if (!secret)
      refuse(this.subject, [
        { ...dangling(["issuer"], "secret", issuer, Object.keys(issuers)), fix: "pass it in issuers" },
      ]);
    return (secret as GeneratedSecret).#asIssuer();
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

function held(subject: string, { protect = true }: SecretSpec, plans: readonly KeyPlan[]): HeldSecret {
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
