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
   * A ready-made type that supplies the keys which this one leaves out.
   * @default the one of the same name, if there is one
   */
  preset: z.enum(PRESET_NAMES).optional(),
  ...templateShape,
  /** The scanner's command. A scan's parameters follow it. */
  command: z.array(input(z.string())).min(1).optional(),
  /** The raw result that the scanner writes. */
  results: object({
    /** The name of the parser that reads it. */
    type: dnsName,
    /** Its path. */
    location: textWhere(
      /^\/home\/securecodebox(\/(?!\.\.?(\/|$))[^/]+)+$/,
      "must be a file in /home/securecodebox/",
      "write it like /home/securecodebox/result.xml",
    ),
  }).optional(),
  /** Containers that run before the scanner, as Kubernetes writes them. */
  initContainers,
  /** Merged over the container's security context, which is that of the `restricted` Pod Security level. */
  securityContext: fragment.optional(),
  /** Merged over the pod's security context. */
  podSecurityContext: fragment.optional(),
  ...accountShape,
};

const parserShape = {
  ...templateShape,
  /**
   * How the parser is handed the raw result.
   * @default "Text"
   */
  contentType: z.enum(["Text", "Binary"]).optional(),
  /** Templates that a scope limiter can use as `{{$.NAME}}`. */
  scopeLimiterAliases: z.record(text, templateText).optional(),
};

const hookShape = {
  ...templateShape,
  /** In the place of `image`: posts `{ scan, findings }` as JSON. */
  webhook: object({
    /** Where to. It is kept in a Secret. */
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
  /** Containers that run before the scanner, after those of its type. */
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
  /** That scan. Its type, parameters, variables and init containers' commands are templates over the finding. */
  scanSpec: object({
    /** The name of the scan type to run. */
    scanType: templateText.min(1),
    /** The scanner's arguments. */
    parameters: z.array(templateText).optional(),
    ...targetShape,
  }),
  /** Its labels, as templates. */
  scanLabels: z.record(text, templateText).optional(),
  /** Its annotations, as templates. */
  scanAnnotations: z.record(text, templateText).optional(),
};

const coordinator = object({
  /**
   * An image that has Node.js 20 or later as `node`. Croft's own steps of each Job run in it too.
   * @default docker.io/library/node:24.16.0-alpine
   */
  image: input(imageReference).optional(),
  /** The Secrets that hold the logins for that image's registry. */
  imagePullSecrets: templateShape.imagePullSecrets,
  ...schedulingShape,
});

const scanShape = {
  /**
   * The name of a scan type in the same namespace, or of a ready-made one.
   * @default nmap, with `exposureOf`
   */
  scanType: input(dnsName).optional(),
  /** The scanner's arguments. `$(NAME)` stands for one of the container's variables, and all else stays as it is. */
  parameters: z.array(input(z.string())).optional(),
  /**
   * The addresses that `exposureOf` scans. A run is incomplete where the cluster's pods cannot reach one of these families.
   * @default both
   */
  ipFamilies: mark(z.array(z.enum(["IPv4", "IPv6"])).min(1), { replace: true }).optional(),
  /** When to run, as a cron expression in UTC. With neither this nor `interval`, the scan runs once. */
  schedule: input(
    textWhere(
      isCron,
      "must be five cron fields: minute 0-59, hour 0-23, day 1-31, month 1-12 and weekday 0-6",
      'write it like "0 3 * * *"',
    ),
  ).optional(),
  /** How often to run. */
  interval: duration.optional(),
  /** Whether it runs only by `croft scan run`. */
  suspend: z.boolean().optional(),
  ...targetShape,
  /** Which rules may start further scans from this one's findings. Without it, none may. */
  cascades: cascades.optional(),
  /**
   * How long a run may take, its cascades included.
   * @default 24h
   */
  timeout: duration.optional(),
  /**
   * How long a Job may go with nothing running, as when no node fits or its image cannot be pulled.
   * @default 10m
   */
  pendingTimeout: duration.optional(),
  /** The pod that leads a run. By default it has the scan's tolerations, and no affinity. */
  coordinator: coordinator.optional(),
};

function checkHook(hook: { type?: string; webhook?: unknown }): Problem[] {
  const writes = hook.webhook !== undefined && hook.type === "ReadAndWrite";
  return [
    ...exclusive(hook, ["image", "webhook"], true),
    ...(writes ? [{ path: ["type"], message: "a webhook changes nothing", fix: "remove this key" }] : []),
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
   * What others refer to it by, and what its Kubernetes objects are named after.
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
  /** The TCP ports that may be open there. */
  ports: z.array(z.number().int()),
  /**
   * Those of them that are open to anyone. If one is scanned and nothing answers, the address counts as not reached.
   * @default all of them
   */
  openPorts: z.array(z.number().int()).optional(),
  /** The UDP ports that may be open there. */
  udpPorts: z.array(z.number().int()).optional(),
});

export const scanTypeArgs = object({ ...scanTypeShape, ...componentShape });
export const parseDefinitionArgs = object({ ...parserShape, ...componentShape });
export const hookArgs = checked(object({ ...hookShape, ...componentShape }), checkHook);
export const ruleArgs = checked(object({ ...ruleShape, ...componentShape }), checkRule);
export const scanArgs = checked(
  object({
    ...scanShape,
    /** What nmap scans. Each open port that is not listed is a finding. */
    exposureOf: z.array(input(exposure)).min(1).optional(),
    ...componentShape,
  }),
  checkScan,
);

const entryShape = {
  /** What others refer to it by, and what its Kubernetes objects are named after. */
  name: dnsName,
  ...metadataShape,
};

const run = object({
  ...entryShape,
  ...scanShape,
  /** Services whose public addresses nmap scans. Each open port that the config does not declare is a finding. */
  exposureOf: mark(z.array(name).min(1), { replace: true }).optional(),
  /** In the place of `scans.bucket`. */
  bucket: name.optional(),
  /** For the operator: whether something else installed the scan type, such as secureCodeBox's Helm chart. */
  externalType: z.boolean().optional(),
});

export const scansSection = object({
  ...backendShape,
  /** For the native backend: the entry of `s3.buckets` that results go to. It outlives `pulumi destroy`. */
  bucket: name.optional(),
  /** The defaults of each run's `coordinator`. */
  coordinator: coordinator.optional(),
  /** Scanners, by name. */
  types: z.array(object({ ...entryShape, ...scanTypeShape })).default([]),
  /** Parsers, named after the type of result that they read. */
  parsers: z.array(object({ ...entryShape, ...parserShape })).default([]),
  /** What gets each scan's findings. */
  hooks: z.array(checked(object({ ...entryShape, ...hookShape }), checkHook)).default([]),
  /** Which findings start which scans. A run chooses among them under `cascades`. */
  rules: z.array(checked(object({ ...entryShape, ...ruleShape }), checkRule)).default([]),
  /** Scans, once or on a schedule. */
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
