import { z } from "zod";
import { type Problem, under } from "../core/errors";
import { entryKey } from "../core/names";
import {
  checked,
  duration,
  exclusive,
  fragment,
  input,
  mark,
  metadataShape,
  name,
  object,
  scopeShape,
  text,
  textWhere,
} from "../core/schema";
import { dangling, duplicates } from "../core/suggest";
import { isCron } from "./cron-resolve";

const toleration = object({
  /** The taint's key. Left out with `Exists`, it matches every taint. */
  key: input(z.string()).optional(),
  /** @default "Equal" */
  operator: z.enum(["Equal", "Exists"]).optional(),
  /** The taint's value. */
  value: input(z.string()).optional(),
  /** @default every effect */
  effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]).optional(),
  /** How long a pod stays on a node after a `NoExecute` taint appears. */
  tolerationSeconds: input(z.number().int()).optional(),
});

const affinity = object({
  nodeAffinity: fragment.optional(),
  podAffinity: fragment.optional(),
  podAntiAffinity: fragment.optional(),
});

const podShape = {
  /** A pod's affinity. It replaces a more general one whole, and `{}` clears that. */
  affinity: mark(input(affinity), { replace: true }).optional(),
  /** A pod's tolerations. They replace more general ones whole, and `[]` clears those. */
  tolerations: mark(input(z.array(toleration)), { replace: true }).optional(),
  /** Environment variables of the container. */
  env: z
    .record(textWhere(/^[A-Za-z_][\w.-]*$/, "must be a variable's name", "write it like LOG_LEVEL"), input(z.string()))
    .optional(),
  /** The container's requests and limits, as Kubernetes writes them. */
  resources: fragment.optional(),
};

const backend = z.enum(["operator"]);

const componentShape = {
  /**
   * The name of its Kubernetes object.
   * @default the component's name
   */
  name: name.optional(),
  /** What runs scans. `operator` declares the custom resources of secureCodeBox, whose operator must be installed. */
  backend,
  ...metadataShape,
  /** The Kubernetes namespace. */
  namespace: input(name),
  ...scopeShape,
};

const scanTypeShape = {
  /** The scanner's image. */
  image: input(text),
  /** The scanner's command. A scan's parameters follow it. */
  command: z.array(input(z.string())).min(1),
  /** The raw result that the scanner writes. */
  results: object({
    /** The name of the parser that reads it. */
    type: name,
    /** Its path. */
    location: textWhere(
      /^\/home\/securecodebox\/.+/,
      "must be a file in /home/securecodebox/",
      "write it like /home/securecodebox/result.xml",
    ),
  }),
  /** Merged over the container's security context, which is that of the `restricted` Pod Security level. */
  securityContext: fragment.optional(),
  ...podShape,
};

const parserShape = {
  /** The parser's image. */
  image: input(text),
  /**
   * How the parser is handed the raw result.
   * @default "Text"
   */
  contentType: z.enum(["Text", "Binary"]).optional(),
  ...podShape,
};

const scanShape = {
  /** The name of a scan type in the same namespace. */
  scanType: input(name),
  /** The scanner's arguments. */
  parameters: z.array(input(z.string())).optional(),
  /** When to run, as a cron expression. With neither this nor `interval`, the scan runs once. */
  schedule: input(
    textWhere(isCron, "must be a cron expression of five fields", 'write it like "0 3 * * *"'),
  ).optional(),
  /** How often to run, starting now. */
  interval: input(duration).optional(),
  ...podShape,
};

const checkTiming = (scan: object): Problem[] => exclusive(scan, ["schedule", "interval"]);

export const scanTypeArgs = object({ ...scanTypeShape, ...componentShape });
export const parseDefinitionArgs = object({ ...parserShape, ...componentShape });
export const scanArgs = checked(object({ ...scanShape, ...componentShape }), checkTiming);

export const scansSection = object({
  /** What runs scans. `operator` declares the custom resources of secureCodeBox, whose operator must be installed. */
  backend: backend.optional(),
  /** Scanners, by name. */
  types: z.array(object({ name, ...scanTypeShape, ...metadataShape })).default([]),
  /** Parsers, named after the type of result that they read. */
  parsers: z.array(object({ name, ...parserShape, ...metadataShape })).default([]),
  /** Scans, once or on a schedule. */
  runs: z
    .array(
      checked(
        object({
          name,
          ...scanShape,
          /** Whether the scan type is one that something else installed, such as secureCodeBox's Helm chart. */
          externalType: z.boolean().optional(),
          ...metadataShape,
        }),
        checkTiming,
      ),
    )
    .default([]),
});

export type ScansSection = z.output<typeof scansSection>;
export type ScanTypeSpec = z.output<typeof scanTypeArgs>;
export type ParseDefinitionSpec = z.output<typeof parseDefinitionArgs>;
export type ScanSpec = z.output<typeof scanArgs>;

export function checkScans({ scans, namespace }: { scans: ScansSection; namespace?: string }): Problem[] {
  const key = (entry: { name: string; namespace?: unknown }): string => entryKey(entry, namespace);
  const lists = [
    ["types", "scan type"],
    ["parsers", "parser"],
    ["runs", "scan"],
  ] as const;
  const entries = lists.flatMap(([list]): { namespace?: unknown }[] => scans[list]);
  const problems = lists.flatMap(([list, kind]) => duplicates<{ name: string }>([list], kind, scans[list], key));
  if (entries.length > 0 && !scans.backend) {
    problems.push({ path: ["backend"], message: "is required", fix: 'set "backend: operator"', missing: "backend" });
  }
  if (!namespace && entries.some((entry) => !entry.namespace)) {
    problems.push({
      path: [],
      message: "scans need a Kubernetes namespace",
      fix: "set namespace",
      missing: "namespace",
    });
  }
  for (const [index, run] of scans.runs.entries()) {
    const known = scans.types.filter((type) => key(type) === key({ ...run, name: type.name })).map((type) => type.name);
    if (run.externalType || typeof run.scanType !== "string" || known.includes(run.scanType)) continue;
    const problem = dangling(["runs", index, "scanType"], "scan type", run.scanType, known);
    problems.push({
      ...problem,
      fix: `${problem.fix} (for a type that is installed already, set "externalType: true")`,
    });
  }
  return under(["scans"], problems);
}
