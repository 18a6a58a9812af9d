// The specs of secureCodeBox's custom resources.
import type { Unwrap } from "@pulumi/pulumi";
import { milliseconds, SECOND } from "../core/duration";
import { compact } from "../core/values";
import { resolveScheduling } from "./resolve";
import type { ParseDefinitionSpec, ScanSpec, ScanTypeSpec } from "./schema";

export const API_VERSION = "execution.securecodebox.io/v1";

/**
 * The operator drops an empty list of tolerations when it saves a scan, and then falls back to the templates'. This
 * one tolerates a taint that no node has, so it clears them all the same.
 */
export const NO_TOLERATIONS = [{ key: "croft/no-tolerations", operator: "Exists", effect: "NoSchedule" }];

const RESTRICTED = {
  runAsNonRoot: true,
  allowPrivilegeEscalation: false,
  readOnlyRootFilesystem: true,
  capabilities: { drop: ["ALL"] },
  seccompProfile: { type: "RuntimeDefault" },
};

/** `env` is ready for a container: its values are literal, or refer to a Secret. */
type Known<Spec> = Omit<Unwrap<Spec>, "env"> & { env?: readonly object[] };

/** Keeps Kubernetes from reading `$(NAME)` in a container's command or variables as a reference. */
export const literal = (text: string): string => text.replace(/\$(?=[$(])/g, "$$$$");

export function scanTypeSpec(name: string, type: Known<ScanTypeSpec>): object {
  const { image, command, results, env, resources } = type;
  const securityContext = { ...RESTRICTED, ...type.securityContext };
  const container = compact({ name, image, command: command.map(literal), env, resources, securityContext });
  const pod = { restartPolicy: "OnFailure", containers: [container], ...resolveScheduling(type) };
  return { extractResults: results, jobTemplate: { spec: { backoffLimit: 3, template: { spec: pod } } } };
}

export function parseDefinitionSpec(parser: Known<ParseDefinitionSpec>): object {
  const { image, contentType, env, resources } = parser;
  return compact({ image, contentType, env, resources, ...resolveScheduling(parser) });
}

export function scanSpec(scan: Known<ScanSpec>): object {
  const { scanType, parameters = [], env, resources, schedule, interval } = scan;
  const { affinity, tolerations } = resolveScheduling(scan);
  const spec = compact({
    scanType,
    parameters: parameters.map(literal),
    env,
    resources,
    affinity,
    tolerations: tolerations?.length === 0 ? NO_TOLERATIONS : tolerations,
  });
  if (schedule === undefined && interval === undefined) return spec;
  // The operator reads Go's durations, which have no days.
  const seconds = interval && `${Math.round(milliseconds(interval) / SECOND)}s`;
  return compact({ schedule, interval: seconds, concurrencyPolicy: "Forbid", scanSpec: spec });
}
