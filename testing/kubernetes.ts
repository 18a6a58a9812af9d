// A cluster that accepts every object, and binds every ObjectBucketClaim.
import { randomUUID } from "node:crypto";
import { digest } from "../components/core/names";
import { placeholderCertificate, placeholderText } from "../components/core/pulumi/placeholders";
import { toBase64 } from "../components/core/text";
import { mapValues } from "../components/core/values";
import { type Props, secret } from "../sandbox/plugins/values";
import type { Answer, Question } from "./answer";

type Data = Record<string, string>;

const SECRET = "kubernetes:core/v1:Secret";
const CLUSTER_WIDE = /:(Namespace|PersistentVolume|StorageClass|SecretClass|CustomResourceDefinition|Cluster\w+)$/;

export class Cluster {
  /** The name of each claim's bucket, by the claim's id. */
  readonly #buckets = new Map<string, string>();

  /** `existing` has the data of the Secrets and ConfigMaps that were there before, by `<namespace>/<name>`. */
  constructor(private readonly existing: Readonly<Record<string, Data | undefined>>) {}

  answer(question: Question): Answer {
    return question.id === undefined ? this.#create(question) : this.#read(question, question.id);
  }

  #create({ type, name, inputs, serial }: Question): Answer {
    const given = (inputs.metadata ?? {}) as { name?: string; namespace?: string };
    const metadata = {
      ...given,
      name: given.name ?? `${name}-${digest(name).slice(0, 8)}`,
      namespace: CLUSTER_WIDE.test(type) ? undefined : (given.namespace ?? "default"),
      uid: randomUUID(),
      resourceVersion: String(serial),
    };
    const id = [metadata.namespace, metadata.name].filter(Boolean).join("/");
    const outputs: Props = { metadata };
    if (type === SECRET) {
      outputs.data = secret({ ...(inputs.data as Data), ...mapValues((inputs.stringData ?? {}) as Data, toBase64) });
    }
    if (type.endsWith(":ObjectBucketClaim")) {
      const { bucketName, generateBucketName } = inputs.spec as Partial<Data>;
      this.#buckets.set(id, bucketName ?? `${generateBucketName}-${metadata.uid}`.slice(0, 63));
      outputs.status = { phase: "Bound" };
    }
    return { id, outputs };
  }

  #read({ type, serial }: Question, id: string): Answer {
    const [name = "", namespace] = id.split("/").reverse();
    const metadata = { name, namespace, uid: randomUUID(), resourceVersion: String(serial) };
    const given = this.existing[id];
    if (type === SECRET) {
      return { id, outputs: { metadata, data: secret(mapValues({ ...keysOf(id), ...given }, toBase64)) } };
    }
    if (type !== "kubernetes:core/v1:ConfigMap") return { id, outputs: { metadata } };
    const claim = { BUCKET_NAME: this.#buckets.get(id) ?? name, BUCKET_HOST: "s3.example", BUCKET_PORT: "443" };
    return { id, outputs: { metadata, data: { ...claim, ...given } } };
  }
}

/** What Croft looks for in the Secret of a claim or of a secret class. */
function keysOf(id: string): Data {
  const [accessKey, secretKey] = [placeholderText(`${id} access`), placeholderText(`${id} secret`)];
  return {
    accessKey,
    secretKey,
    AWS_ACCESS_KEY_ID: accessKey,
    AWS_SECRET_ACCESS_KEY: secretKey,
    "ca.crt": placeholderCertificate(id),
  };
}
