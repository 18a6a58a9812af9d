// Who owns which field, under server-side apply.
import { randomBytes } from "node:crypto";
import type { KubeClient, KubeObject, ManagedFields } from "../../kubernetes/client";
import { isObject, type Props, type Value } from "../values";
import { annotation, asProps, at } from "./objects";

/** The manager of a plain create. The first update takes its fields over. */
export const CREATOR = "pulumi-kubernetes";

export function fieldManagerOf(inputs: KubeObject, recorded?: string): string {
  return annotation(inputs, "patchFieldManager") || recorded || `${CREATOR}-${randomBytes(4).toString("hex")}`;
}

/** Gives up a manager's fields. Those that nobody else owns are removed. */
export async function relinquish(client: KubeClient, object: KubeObject, manager: string): Promise<void> {
  const { apiVersion, kind, metadata } = object;
  await client.apply({ apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace } }, manager);
}

function union(a: Value, b: Value): Props {
  const [left, right] = [isObject(a) ? a : {}, isObject(b) ? b : {}];
  return Object.fromEntries(Object.keys({ ...left, ...right }).map((key) => [key, union(left[key], right[key])]));
}

const fieldsOf = (entries: ManagedFields[]) => entries.reduce<Props>((all, e) => union(all, e.fieldsV1 as Props), {});

/** Takes over the fields that a plain create or kubectl set, so that an apply can change and remove them. */
export async function takeOver(client: KubeClient, live: KubeObject, manager: string): Promise<KubeObject> {
  const entries = live.metadata.managedFields ?? [];
  const inherited = ({ manager: name, operation, subresource }: ManagedFields) =>
    !subresource && (name.startsWith("kubectl") || (operation === "Update" && name.startsWith(CREATOR)));
  if (!entries.some(inherited)) return live;
  const ours = entries.filter((entry) => inherited(entry) || (entry.manager === manager && !entry.subresource));
  const merged = { ...ours[0], manager, operation: "Apply", fieldsV1: fieldsOf(ours) };
  const value = [merged, ...entries.filter((entry) => !ours.includes(entry))];
  const body = [{ op: "replace", path: "/metadata/managedFields", value }];
  return client.call("PATCH", live, { body, contentType: "application/json-patch+json" });
}

/** An ignored field keeps its live value: left out if it is someone else's, and applied as it stands otherwise. */
export function keepIgnored(inputs: KubeObject, live: KubeObject, manager: string, ignored: string[]): KubeObject {
  const result = structuredClone(inputs);
  const entries = live.metadata.managedFields ?? [];
  const ours = fieldsOf(entries.filter((entry) => entry.manager === manager));
  const theirs = fieldsOf(entries.filter((entry) => entry.manager !== manager));
  for (const path of ignored.map((text) => text.split("."))) {
    const parent = at(asProps(result), path.slice(0, -1));
    if (!isObject(parent)) continue;
    const fields = path.map((key) => `f:${key}`);
    const key = path.at(-1) ?? "";
    parent[key] = at(theirs, fields) && !at(ours, fields) ? undefined : (at(asProps(live), path) ?? parent[key]);
  }
  return result;
}
