import { z } from "zod";
import type { Problem } from "../core/errors";
import { input, metadataShape, name, object, scopeShape, text, textWhere } from "../core/schema/parts";
import { duplicates, needsNamespace } from "../core/schema/suggest";

const guidShape = {
  /**
   * A prefix for the GUID. It is part of the GUID, and clients should not parse it.
   * @example prefix: "cf-org-"
   */
  prefix: textWhere(
    /^[a-z0-9][a-z0-9-]{0,26}$/,
    "must be at most 27 lower-case letters, digits and hyphens, and start with a letter or digit",
    "write it like cf-org-",
  ).optional(),
  /**
   * A human-readable name, stored in the annotation `croft/display-name`. Changing it does not replace the resource.
   */
  displayName: input(text).optional(),
  /**
   * Derives a deterministic (version 5) GUID from these values, so that creating the same object twice causes a
   * conflict. Without this key, the GUID is random.
   */
  derivedFrom: object({
    /** What the object belongs to, such as its owner's GUID. */
    parent: input(text),
    /** The values that distinguish the object from others with the same parent. */
    segments: z.array(input(text)).min(1),
  }).optional(),
  /**
   * Whether Pulumi refuses to delete the GUID and its resource.
   * @default true for a Namespace or a PersistentVolumeClaim
   */
  protect: z.boolean().optional(),
  ...metadataShape,
};

/** A Kubernetes object less its metadata, which comes from the arguments beside it. */
const resource = z
  .looseObject({
    /** The object's API group and version, such as `v1`. */
    apiVersion: text,
    /** The object's kind, such as `ConfigMap`. */
    kind: text,
  })
  .refine((object) => !("metadata" in object), {
    error: "cannot have metadata, as its name is the GUID",
    params: { fix: "give namespace, labels and annotations beside the resource" },
  });

export const guidArgs = object({
  ...guidShape,
  ...scopeShape,
  /**
   * The Kubernetes object to create, named by the GUID. Without it, pass the component's `metadata` to a resource of
   * your own.
   */
  resource: resource.optional(),
});

export const guidEntry = object({
  /** The key under which the stack's outputs list the GUID. The Kubernetes object itself is named by the GUID. */
  name,
  ...guidShape,
  /** The Kubernetes object to create, named by the GUID. Give all its keys except `metadata`. */
  resource,
});

export type GuidEntry = z.output<typeof guidEntry>;

export function checkGuids({ guids, namespace }: { guids: readonly GuidEntry[]; namespace?: string }): Problem[] {
  const unplaced = guids.flatMap((entry, index) =>
    (entry.namespace ?? namespace) === undefined ? [needsNamespace(["guids", index])] : [],
  );
  return [...duplicates(["guids"], "GUID", guids), ...unplaced];
}
