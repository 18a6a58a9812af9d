// How Kubernetes objects are laid out in Pulumi's inputs and state.
import { toBase64 } from "../../../components/core/text";
import { mapValues } from "../../../components/core/values";
import type { KubeObject, Reference } from "../../kubernetes/client";
import { hasUnknown, isObject, markLike, type Props, reveal, secret, type Value } from "../values";

export const asObject = (props: Props) => reveal(props) as unknown as KubeObject;
export const asProps = (object: Reference) => object as unknown as Props;
export const idOf = ({ metadata }: Reference) => [metadata.namespace, metadata.name].filter(Boolean).join("/");
export const annotation = (object: Partial<Reference>, name: string) =>
  object.metadata?.annotations?.[`pulumi.com/${name}`];
export const flagged = (object: Partial<Reference>, name: string) => annotation(object, name) === "true";
export const isPatch = (type: string, { kind }: Reference) => type.endsWith(`:${kind}Patch`);
export const isSecretKind = ({ apiVersion, kind }: Reference) => apiVersion === "v1" && kind === "Secret";

/** The API version and kind in a type token such as `kubernetes:core/v1:SecretPatch`. */
export function kindOf(type: string): Pick<Reference, "apiVersion" | "kind"> {
  const [, apiVersion = "", kind = ""] = type.split(":");
  return { apiVersion: apiVersion.replace(/^core\//, ""), kind: kind.replace(/Patch$/, "") };
}

export const at = (value: Value, path: (string | number)[]): Value =>
  path.reduce<Value>((item, key) => (typeof item === "object" ? (item as Props | null)?.[key] : undefined), value);

const SERVER_METADATA = "creationTimestamp deletionTimestamp generation managedFields resourceVersion uid".split(" ");

/** Drops the metadata that only the server sets, and folds a Secret's `stringData` into `data`. */
export function normalize(given: KubeObject): KubeObject {
  const metadata = Object.entries(given.metadata ?? {}).filter(([key]) => !SERVER_METADATA.includes(key));
  const object = { ...given, metadata: Object.fromEntries(metadata) as KubeObject["metadata"] };
  const { stringData, ...rest } = object as KubeObject;
  const texts = Object.entries(stringData ?? {});
  const foldable = texts.length > 0 && texts.every(([, text]) => typeof text === "string");
  if (!isSecretKind(object) || hasUnknown(asProps(object)) || !foldable) return object;
  return { ...rest, data: { ...rest.data, ...mapValues(stringData as Record<string, string>, toBase64) } };
}

/** Of a Secret, the data is always secret and nothing else ever is. Other kinds keep the marks of their inputs. */
export function mark(object: KubeObject, inputs: Props): Props {
  if (object.kind !== "Secret") return markLike(asProps(object), inputs);
  return mapValues(asProps(object), (value, key) => (key === "data" || key === "stringData" ? secret(value) : value));
}

/** A resource's outputs: the live object, with the provider's own notes. */
export function checkpoint(live: KubeObject, applied: KubeObject, marks: Props, fieldManager: string): Props {
  return {
    ...mark(live, marks),
    __inputs: mark(applied, marks),
    __initialApiVersion: applied.apiVersion,
    __fieldManager: fieldManager,
  };
}

export function fromCheckpoint(state: Props): { live: KubeObject; inputs: KubeObject; fieldManager?: string } {
  const { __inputs, __initialApiVersion, __fieldManager, ...live } = reveal(state);
  return {
    live: asObject(live),
    inputs: asObject(isObject(__inputs) ? __inputs : {}),
    fieldManager: __fieldManager as string | undefined,
  };
}
