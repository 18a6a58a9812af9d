import { z } from "zod";
import type { Problem } from "../core/errors";
import { input, metadataShape, name, object, scopeShape, text, textWhere } from "../core/schema/parts";
import { duplicates, needsNamespace } from "../core/schema/suggest";

const guidShape = {
  /** What starts the name, such as `cf-org-`. It is part of the GUID, and not to be parsed. */
  prefix: textWhere(
    /^[a-z0-9][a-z0-9-]{0,26}$/,
    "must be at most 27 lower-case letters, digits and hyphens, and start with a letter or digit",
    "write it like cf-org-",
  ).optional(),
  /** A name for people, kept in the annotation `croft/display-name`. Changing it replaces nothing. */
  displayName: input(text).optional(),
  /** Derives a version 5 GUID from these, so that creating the same thing twice collides. Else it is random. */
  derivedFrom: object({
    /** What the thing belongs to, such as its owner's GUID. */
    parent: input(text),
    /** What tells it from its siblings. */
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
  /** The object to create under the GUID. Without it, pass the component's `metadata` to a resource of your own. */
  resource: resource.optional(),
});

export const guidEntry = object({
  /** What the stack's outputs list the GUID under. The object itself is named by the GUID. */
  name,
  ...guidShape,
  /** The Kubernetes object to create under the GUID, with all its keys but `metadata`. */
  resource,
});

export type GuidEntry = z.output<typeof guidEntry>;

export function checkGuids({ guids, namespace }: { guids: readonly GuidEntry[]; namespace?: string }): Problem[] {
  const unplaced = guids.flatMap((entry, index) =>
    (entry.namespace ?? namespace) === undefined ? [needsNamespace(["guids", index])] : [],
  );
  return [...duplicates(["guids"], "GUID", guids), ...unplaced];
}
