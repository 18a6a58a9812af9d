// The keys that say what a Job's pod is like.
import { z } from "zod";
import { imageReference } from "../core/schema/image-reference";
import { dnsName, duration, fragment, input, labels, mark, object, text, textWhere } from "../core/schema/parts";
import { CONTAINER_VARIABLE } from "../core/schema/patterns";

const toleration = object({
  /** The taint's key. If omitted with the operator `Exists`, the toleration matches every taint. */
  key: input(z.string()).optional(),
  /**
   * Whether the taint must have `value`, or may have any.
   * @default "Equal"
   */
  operator: z.enum(["Equal", "Exists"]).optional(),
  /** The taint's value. */
  value: input(z.string()).optional(),
  /**
   * The effect of the taints that it tolerates.
   * @default every effect
   */
  effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]).optional(),
  /** How many seconds a pod stays on a node after a `NoExecute` taint appears. */
  tolerationSeconds: input(z.number({ error: "write it as a whole number of seconds" }).int()).optional(),
});

const affinity = object({
  /** The nodes to run on, in Kubernetes' format. */
  nodeAffinity: fragment.optional(),
  /** The pods to run near, in Kubernetes' format. */
  podAffinity: fragment.optional(),
  /** The pods to keep away from, in Kubernetes' format. */
  podAntiAffinity: fragment.optional(),
});

export const schedulingShape = {
  /** The pod's affinity. It replaces an inherited affinity completely, and `{}` clears it. */
  affinity: mark(input(affinity), { replace: true }).optional(),
  /**
   * The pod's tolerations. They replace the inherited tolerations completely, and `[]` clears them.
   * @example tolerations: [{ key: "spot", operator: "Exists" }]
   */
  tolerations: mark(input(z.array(toleration)), { replace: true }).optional(),
  /** Labels that the node must have. They are merged with the inherited node selector. */
  nodeSelector: labels.optional(),
  /** The container's resource requests and limits, in Kubernetes' format. */
  resources: fragment.optional(),
};

const variable = textWhere(CONTAINER_VARIABLE, "must be a variable's name", "write it like LOG_LEVEL");

export const podShape = {
  ...schedulingShape,
  /**
   * The container's environment variables. Each value is text, which is stored in a Secret, or `{ valueFrom }` in
   * Kubernetes' format.
   */
  env: z
    .record(
      variable,
      z.union([
        input(z.string()),
        object({
          /** Where the value comes from, such as a `secretKeyRef`. */
          valueFrom: fragment,
        }),
      ]),
    )
    .optional(),
  /** The pod's volumes, in Kubernetes' format. */
  volumes: z.array(fragment).optional(),
  /** The container's volume mounts, in Kubernetes' format. */
  volumeMounts: z.array(fragment).optional(),
};

export const initContainers = z.array(fragment).optional();

/** The keys of a scan type, a parser and a hook, each of which is the template of a Job. */
export const templateShape = {
  ...podShape,
  /** The container image. */
  image: input(imageReference).optional(),
  /** When the image is pulled. */
  imagePullPolicy: z.enum(["Always", "IfNotPresent", "Never"]).optional(),
  /** The Secrets that hold registry logins. */
  imagePullSecrets: z
    .array(
      object({
        /** The Secret's name. */
        name: input(text),
      }),
    )
    .optional(),
  /**
   * How many times a failed pod is retried.
   * @default 3
   */
  retries: z.number().int().min(0).max(10).optional(),
  /**
   * The Job's timeout.
   * @default the run's timeout
   */
  timeout: duration.optional(),
};

export const accountShape = {
  /**
   * A service account for the pod.
   * @default the namespace's default one, with no token mounted
   */
  serviceAccountName: input(dnsName).optional(),
};
