// Croft's rules as Pulumi's policies, with their profiles and exemptions.
import type { PolicyConfigSchema, ResourceValidationArgs, ResourceValidationPolicy } from "@pulumi/policy";
import { CroftError } from "../components/core/errors";
import { at, entriesAt, type Resource, Unreadable } from "../components/core/planned";
import { formatRefusal } from "../components/core/pulumi/holdings";
import type { Rule, Violation } from "./rule";
import { alerts } from "./rules/alerts";
import { backups, offSiteBackups, protectedVolumes } from "./rules/data";
import { pinnedImages } from "./rules/images";
import { guidNames, namesAndLabels } from "./rules/names";
import { noOpenAdminPorts, sshFromKnownRanges } from "./rules/network";
import { noPlainSecrets } from "./rules/plain-secrets";
import { s3VerifiedTls } from "./rules/s3";
import { scopedCascades, unprivilegedScans } from "./rules/scans";
import { secretMaxAge, strongSecrets } from "./rules/secrets";
import { known, secretPaths } from "./values";

export type Profile = "strict" | "lenient";

/** A stack of any other name may be production. */
const DEVELOPMENT = /^(dev|development|local|sandbox)([-_.]|$)/i;

export function profileOf(chosen: string | undefined, stack: string = ""): Profile {
  if (!chosen) return DEVELOPMENT.test(stack) ? "lenient" : "strict";
  if (chosen === "strict" || chosen === "lenient") return chosen;
  throw new CroftError(`CROFT_POLICY_PROFILE is "${chosen}", but must be strict or lenient.`);
}

const rules = (): Rule[] => [
  ...[
    noOpenAdminPorts,
    sshFromKnownRanges,
    protectedVolumes,
    backups,
    offSiteBackups(),
    alerts(),
    s3VerifiedTls(),
    noPlainSecrets,
  ],
  ...[strongSecrets, secretMaxAge, unprivilegedScans, scopedCascades, pinnedImages, namesAndLabels, guidNames],
];

const EXEMPTIONS: PolicyConfigSchema["properties"][string] = {
  type: "array",
  items: {
    type: "object",
    properties: { resource: { type: "string", minLength: 1 }, reason: { type: "string", pattern: "\\S" } },
    required: ["resource", "reason"],
    additionalProperties: false,
  },
};

function violationsOf(rule: Rule, resource: Resource, config: Record<string, unknown>): Violation[] {
  try {
    return rule.check(resource, config);
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    // Pulumi shows a new resource that --target leaves out, without its inputs.
    if (entriesAt(resource.props).length === 0) return [];
    return [{ message: error.message, fix: "use the policy pack of the pulumi-croft that the program has installed" }];
  }
}

function policyOf(rule: Rule, profile: Profile): ResourceValidationPolicy {
  const { name, description, settings, optional, readsSecretMarks } = rule;
  const level = optional ? "disabled" : profile === "strict" ? (rule.strict ?? "mandatory") : rule.lenient;
  const marks = new Map<string, Resource["secrets"]>();
  const policy: ResourceValidationPolicy = {
    name,
    description,
    enforcementLevel: level,
    configSchema: { properties: { ...settings, exemptions: EXEMPTIONS } },
    validateResource(args: ResourceValidationArgs, report) {
      const { type, name: child, urn, opts } = args;
      const { exemptions = [], ...config } = args.getConfig<{ exemptions?: { resource: string }[] }>();
      const props = known(args.props);
      const resource = { type, name: child, urn, props, protect: opts.protect, secrets: marks.get(urn) ?? [] };
      // A rule may take note of one resource to judge another, so it sees the exempt ones too.
      const violations = violationsOf(rule, resource, config);
      const names = [urn, child, at(props, "name"), at(props, "metadata", "name")];
      if (exemptions.some((exemption) => names.includes(exemption.resource))) return;
      for (const violation of violations) report(formatRefusal(violation));
    },
  };
  if (!readsSecretMarks) return policy;
  // Pulumi shows which values are secrets only to a remediation. This one changes nothing, and what is left is mandatory.
  return {
    ...policy,
    enforcementLevel: "remediate",
    remediateResource: ({ urn, props }) => void marks.set(urn, secretPaths(props)),
  };
}

export function policiesOf(profile: Profile): ResourceValidationPolicy[] {
  return rules().map((rule) => policyOf(rule, profile));
}
