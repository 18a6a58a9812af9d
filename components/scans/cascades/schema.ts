// What chooses rules and hooks, and what a rule matches.
import { z } from "zod";
import type { Problem } from "../../core/errors";
import { checked, dnsName, fragment, mark, object, text, textWhere } from "../../core/schema/parts";
import { SCOPE_PREFIX, templateError } from "./syntax";

/** Text in which `{{...}}` stands for a part of a finding. */
export const templateText = checked(z.string(), (given) => {
  const error = templateError(given);
  return error
    ? [{ path: [], message: `is not a valid template: ${error}`, fix: "write it like {{attributes.port}}" }]
    : [];
});

const expression = checked(
  object({
    /** The label's key. */
    key: text,
    /** Whether the label must have one of `values`, have none of them, exist or be absent. */
    operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]),
    /** The values for the operators `In` and `NotIn`. */
    values: z.array(z.string()).optional(),
  }),
  ({ operator, values = [] }) =>
    operator.endsWith("In") === values.length > 0
      ? []
      : [
          {
            path: ["values"],
            message: "is required with the operators In and NotIn, and not allowed with the others",
            fix: "add or remove it",
          },
        ],
);

const selectorShape = {
  /** The labels that an object must have to be selected. `{}` selects all. */
  matchLabels: z.record(text, z.string()).optional(),
  /** Further conditions on labels, as Kubernetes writes them. */
  matchExpressions: z.array(expression).optional(),
};

export const selector = object(selectorShape);

const requirements = z
  .array(
    object({
      /** The scan's annotation that holds the scope. */
      key: textWhere((key) => key.startsWith(SCOPE_PREFIX), `must start with ${SCOPE_PREFIX}`, "add that prefix"),
      /** How the annotation is compared with `values`. */
      operator: z.enum([
        "In",
        "NotIn",
        "Contains",
        "DoesNotContain",
        "InCIDR",
        "NotInCIDR",
        "SubdomainOf",
        "NotSubdomainOf",
      ]),
      /** The values to compare, as Mustache templates that are filled in from the finding. */
      values: z.array(templateText).min(1),
    }),
  )
  .optional();

const scopeLimiter = object({
  /**
   * Whether a requirement counts as met when the finding lacks a field that its templates use.
   * @default false: the finding is out of scope, unless another entry of `anyOf` is met
   */
  validOnMissingRender: z.boolean().optional(),
  /** All of these must be met. */
  allOf: requirements,
  /** One of these must be met. */
  anyOf: requirements,
  /** None of these may be met. */
  noneOf: requirements,
});

const flag = z.boolean().optional();
const limit = (most: number) => z.number().int().min(1).max(most).optional();

export const cascades = checked(
  object({
    /** The names of the cascading rules to enable. */
    rules: mark(z.array(dnsName), { replace: true }).optional(),
    ...selectorShape,
    /** Limits which findings may start a scan, such as to your own addresses or domains. */
    scopeLimiter: scopeLimiter.optional(),
    /**
     * Whether a cascaded scan inherits its parent scan's affinity, if its rule sets none.
     * @default true
     */
    inheritAffinity: flag,
    /**
     * Whether a cascaded scan inherits its parent scan's tolerations, if its rule sets none.
     * @default true
     */
    inheritTolerations: flag,
    /**
     * Whether a cascaded scan inherits its parent scan's labels.
     * @default true
     */
    inheritLabels: flag,
    /**
     * Whether a cascaded scan inherits its parent scan's annotations. Scope annotations are always inherited.
     * @default true
     */
    inheritAnnotations: flag,
    /**
     * Whether a cascaded scan inherits the environment variables of the run's first scan.
     * @default false
     */
    inheritEnv: flag,
    /**
     * Whether a cascaded scan inherits the volumes and mounts of the run's first scan.
     * @default false
     */
    inheritVolumes: flag,
    /**
     * Whether a cascaded scan inherits its parent scan's init containers.
     * @default false
     */
    inheritInitContainers: flag,
    /**
     * Whether a cascaded scan inherits the hook selector of the run's first scan.
     * @default false
     */
    inheritHookSelector: flag,
    /**
     * How many levels of scans may follow the first.
     * @default 3
     */
    maxDepth: limit(10),
    /**
     * How many scans the findings of one scan may start.
     * @default 25
     */
    maxFanOut: limit(1000),
    /**
     * The maximum total number of scans in a run.
     * @default 100
     */
    maxScans: limit(1000),
    /**
     * How many of a run's scans may run at the same time.
     * @default 3
     */
    concurrency: limit(100),
  }),
  ({ rules, matchLabels, matchExpressions }): Problem[] =>
    (rules ?? matchLabels ?? matchExpressions)
      ? []
      : [{ path: [], message: "selects no rule", fix: 'name some under rules, or select all with "matchLabels: {}"' }],
);

const pattern = z.string().optional();

export const matches = object({
  /**
   * Patterns, of which a finding must match at least one. In text, `*` is a wildcard, and a leading `!` negates the
   * pattern.
   */
  anyOf: mark(
    z
      .array(
        object({
          /** A pattern for the finding's name. */
          name: pattern,
          /** A pattern for its category, such as `Open Port`. */
          category: pattern,
          /** A pattern for its description. */
          description: pattern,
          /** A pattern for its location. */
          location: pattern,
          /** A pattern for its severity, such as `HIGH`. */
          severity: pattern,
          /** A pattern for its OSI layer, such as `NETWORK`. */
          osi_layer: pattern,
          /** Attributes that it must have, such as `port`. A number matches only a number. */
          attributes: fragment.optional(),
        }),
      )
      .min(1),
    { replace: true },
  ),
});

export type Selector = z.output<typeof selector>;
export type Cascades = z.output<typeof cascades>;
export type ScopeLimiter = z.output<typeof scopeLimiter>;
export type Matches = z.output<typeof matches>;
