import { isIP } from "node:net";
import { z } from "zod";
import type { Problem } from "../core/errors";
import { imageReference } from "../core/schema/image-reference";
import {
  checked,
  dnsName,
  duration,
  exclusive,
  fragment,
  input,
  mark,
  metadataShape,
  name,
  object,
  scopeShape,
  secretText,
  text,
  textWhere,
} from "../core/schema/parts";
import { isHttpUrl } from "../core/schema/patterns";
import { cascades, matches, selector, templateText } from "./cascades/schema";
import { SCOPE_PREFIX } from "./cascades/syntax";
import { accountShape, initContainers, podShape, schedulingShape, templateShape } from "./job-schema";
import { isCron } from "./native/cron";
import { PRESET_NAMES } from "./presets";

const backendShape = {
  /**
   * What runs scans: `native` needs nothing but the cluster, and `operator` declares secureCodeBox's custom resources.
   * @default "native"
   */
  backend: z.enum(["native", "operator"]).default("native"),
};

const scanTypeShape = {
  /**
   * A built-in scan type that supplies the defaults of this type.
   * @default the built-in type of the same name, if there is one
   */
  preset: z.enum(PRESET_NAMES).optional(),
  ...templateShape,
  /** The scanner's command. A scan's parameters follow it. */
  command: z.array(input(z.string())).min(1).optional(),
  /** The raw result that the scanner writes. */
  results: object({
    /** The result's type, which is the name of the parser that reads it. */
    type: dnsName,
    /** The path of the result file. */
    location: textWhere(
      /^\/home\/securecodebox(\/(?!\.\.?(\/|$))[^/]+)+$/,
      "must be a file in /home/securecodebox/",
      "write it like /home/securecodebox/result.xml",
    ),
  }).optional(),
  /** Containers that run before the scanner, in Kubernetes' format. */
  initContainers,
  /** Overrides for the container's security context, which by default meets the `restricted` Pod Security level. */
  securityContext: fragment.optional(),
  /** Overrides for the pod's security context. */
  podSecurityContext: fragment.optional(),
  ...accountShape,
};

const parserShape = {
  ...templateShape,
  /**
   * Whether the parser receives the raw result as text or as binary data.
   * @default "Text"
   */
  contentType: z.enum(["Text", "Binary"]).optional(),
  /** Templates that a scope limiter can use as `{{$.NAME}}`. */
  scopeLimiterAliases: z.record(text, templateText).optional(),
};

const hookShape = {
  ...templateShape,
  /** Posts `{ scan, findings }` as JSON to a URL. Use it instead of `image`. */
  webhook: object({
    /** The URL to post to. It is stored in a Secret. */
    url: mark(input(textWhere(isHttpUrl, "must be an http or https URL", "remove any spaces")), {
      secret: true,
    }),
    /** A header to send, such as a token. */
    header: object({
      /** The header's name. */
      name: textWhere(/^[\w-]+$/, "must be a header's name", "write it like X-Token"),
      /** Its value. It is kept in a Secret. */
      value: secretText,
    }).optional(),
  }).optional(),
  /**
   * Whether the hook may change the findings and the raw result.
   * @default "ReadOnly"
   */
  type: z.enum(["ReadOnly", "ReadAndWrite"]).optional(),
  /**
   * Hooks of a higher priority run first.
   * @default 0
   */
  priority: z.number().int().optional(),
  ...accountShape,
};

const targetShape = {
  ...podShape,
  /** Containers that run before the scanner, after the scan type's init containers. */
  initContainers,
  /**
   * Which hooks run, by their labels.
   * @default all
   */
  hookSelector: selector.optional(),
};

const ruleShape = {
  /** The findings that start a scan. */
  matches,
  /**
   * The scan to start. Its type, parameters, environment variables and init container commands are Mustache templates
   * that are filled in from the finding.
   */
  scanSpec: object({
    /** The name of the scan type to run. */
    scanType: templateText.min(1),
    /** The scanner's arguments. */
    parameters: z.array(templateText).optional(),
    ...targetShape,
  }),
  /** The labels of the started scan, as templates. */
  scanLabels: z.record(text, templateText).optional(),
  /** The annotations of the started scan, as templates. */
  scanAnnotations: z.record(text, templateText).optional(),
};

const coordinator = object({
  /**
   * An image with Node.js 20 or later as `node`. It runs the coordinator, and Croft's helper containers in each Job.
   * @default docker.io/library/node:24.16.0-alpine
   */
  image: input(imageReference).optional(),
  /** The Secrets that hold the logins for that image's registry. */
  imagePullSecrets: templateShape.imagePullSecrets,
  ...schedulingShape,
});

const scanShape = {
  /**
   * The name of a scan type in the same namespace, or of a built-in type.
   * @default nmap, with `exposureOf`
   * @example scanType: "nmap"
   */
  scanType: input(dnsName).optional(),
  /**
   * The scanner's arguments. `$(NAME)` is replaced by the container's environment variable of that name. Nothing else
   * is expanded.
   * @example parameters: ["-p", "22,443", "host.example.org"]
   */
  parameters: z.array(input(z.string())).optional(),
  /**
   * The IP families that `exposureOf` scans. If the cluster's pods cannot reach one of them, the run is incomplete.
   * @default both
   */
  ipFamilies: mark(z.array(z.enum(["IPv4", "IPv6"])).min(1), { replace: true }).optional(),
  /**
   * When to run, as a cron expression in UTC. With neither this nor `interval`, the scan runs once.
   * @example schedule: "0 3 * * *"
   */
  schedule: input(
    textWhere(
      isCron,
      "must be five cron fields: minute 0-59, hour 0-23, day 1-31, month 1-12 and weekday 0-6",
      'write it like "0 3 * * *"',
    ),
  ).optional(),
  /** How often to run. */
  interval: duration.optional(),
  /** Whether to turn off automatic runs. The scan then runs only with `croft scan run`. */
  suspend: z.boolean().optional(),
  ...targetShape,
  /**
   * The cascading rules that may start further scans from this scan's findings. Without this key, no further scans
   * start.
   */
  cascades: cascades.optional(),
  /**
   * The timeout of a run, including its cascaded scans.
   * @default 24h
   */
  timeout: duration.optional(),
  /**
   * How long a Job may stay pending before it fails, such as when no node fits or its image cannot be pulled.
   * @default 10m
   */
  pendingTimeout: duration.optional(),
  /** Settings of the pod that coordinates a run. By default, it has the scan's tolerations and no affinity. */
  coordinator: coordinator.optional(),
};

function checkHook(hook: { type?: string; webhook?: unknown }): Problem[] {
  const writes = hook.webhook !== undefined && hook.type === "ReadAndWrite";
  return [
    ...exclusive(hook, ["image", "webhook"], true),
    ...(writes ? [{ path: ["type"], message: "a webhook cannot change results", fix: "remove this key" }] : []),
  ];
}

function checkRule({ scanAnnotations = {} }: { scanAnnotations?: object }): Problem[] {
  return Object.keys(scanAnnotations)
    .filter((key) => key.startsWith(SCOPE_PREFIX))
    .map((key) => ({ path: ["scanAnnotations", key], message: "a rule cannot change the scope", fix: "remove it" }));
}

function checkScan(scan: { scanType?: unknown; exposureOf?: unknown; ipFamilies?: unknown }): Problem[] {
  const idle = scan.ipFamilies !== undefined && scan.exposureOf === undefined;
  return [
    ...(idle ? [{ path: ["ipFamilies"], message: "is only for exposureOf", fix: "remove this key" }] : []),
    ...exclusive(scan, ["schedule", "interval"]),
    ...(scan.scanType === undefined ? exclusive(scan, ["scanType", "exposureOf"], true) : []),
  ];
}

const componentShape = {
  /**
   * The name that other entries refer to. The Kubernetes objects are named after it.
   * @default the component's name
   */
  name: dnsName.optional(),
  ...backendShape,
  ...metadataShape,
  /** The Kubernetes namespace. */
  namespace: input(name),
  ...scopeShape,
};

/** A service's public addresses, and the ports that may be open there. */
const exposure = object({
  /** The service's public addresses, IPv4 and IPv6. */
  addresses: z.array(
    textWhere((address) => isIP(address) !== 0, "must be an IP address", "write it like 203.0.113.7 or 2001:db8::1"),
  ),
  /** The TCP ports that are allowed to be open on those addresses. */
  ports: z.array(z.number().int()),
  /**
   * The subset of `ports` that is open to everyone. If one of these is scanned and no port answers, the address is
   * reported as not reached.
   * @default all of them
   */
  openPorts: z.array(z.number().int()).optional(),
  /** The UDP ports that are allowed to be open on those addresses. */
  udpPorts: z.array(z.number().int()).optional(),
});

export const scanTypeArgs = object({ ...scanTypeShape, ...componentShape });
export const parseDefinitionArgs = object({ ...parserShape, ...componentShape });
export const hookArgs = checked(object({ ...hookShape, ...componentShape }), checkHook);
export const ruleArgs = checked(object({ ...ruleShape, ...componentShape }), checkRule);
export const scanArgs = checked(
  object({
    ...scanShape,
    /** The addresses for nmap to scan, and their allowed ports. Any other open port is reported as a finding. */
    exposureOf: z.array(input(exposure)).min(1).optional(),
    ...componentShape,
  }),
  checkScan,
);

const entryShape = {
  /** The name that other entries refer to. The Kubernetes objects are named after it. */
  name: dnsName,
  ...metadataShape,
};

const run = object({
  ...entryShape,
  ...scanShape,
  /**
   * Services whose public addresses nmap scans. Each open port that the config does not declare is a finding.
   * @example exposureOf: ["web"]
   */
  exposureOf: mark(z.array(name).min(1), { replace: true }).optional(),
  /** The bucket for this scan's results, instead of `scans.bucket`. */
  bucket: name.optional(),
  /**
   * For the operator backend: whether the scan type is installed outside Croft, such as by secureCodeBox's Helm chart.
   */
  externalType: z.boolean().optional(),
});

export const scansSection = object({
  ...backendShape,
  /** For the native backend: the entry of `s3.buckets` that stores the results. `pulumi destroy` does not delete it. */
  bucket: name.optional(),
  /** The defaults of each run's `coordinator`. */
  coordinator: coordinator.optional(),
  /** Scan types. Each defines how to run a scanner. */
  types: z.array(object({ ...entryShape, ...scanTypeShape })).default([]),
  /** Parsers, named after the type of result that they read. */
  parsers: z.array(object({ ...entryShape, ...parserShape })).default([]),
  /** Hooks, which receive the findings of each scan. */
  hooks: z.array(checked(object({ ...entryShape, ...hookShape }), checkHook)).default([]),
  /** Cascading rules, which start scans from findings. A run enables them under `cascades`. */
  rules: z.array(checked(object({ ...entryShape, ...ruleShape }), checkRule)).default([]),
  /**
   * The scans to run, once or on a schedule.
   * @example runs: [{ name: "perimeter", exposureOf: ["web"], schedule: "0 3 * * *" }]
   */
  runs: z.array(checked(run, checkScan)).default([]),
});

export type ScansSection = z.output<typeof scansSection>;
export type RunEntry = ScansSection["runs"][number];
export type ScanTypeSpec = z.output<typeof scanTypeArgs>;
export type ParseDefinitionSpec = z.output<typeof parseDefinitionArgs>;
export type HookSpec = z.output<typeof hookArgs>;
export type RuleSpec = z.output<typeof ruleArgs>;
export type ScanSpec = z.output<typeof scanArgs>;
export type Exposure = z.output<typeof exposure>;
