// What scans are made from. On the native backend each is only data, which the scans of its namespace take into their plans.
import * as pulumi from "@pulumi/pulumi";
import type { z } from "zod";
import { refuse } from "../core/errors";
import { clusterOf } from "../core/kubernetes/cluster";
import { compact } from "../core/values";
import { enterInCatalog } from "./catalog";
import { type Named, ScanComponent, type ScanNodes, type ScanTransform } from "./component";
import type { Catalog, ParserModel, RuleModel } from "./model";
import { API_VERSION } from "./operator/scan-object";
import * as operator from "./operator/specs";
import { checkParser, checkType } from "./plan";
import { asLabel } from "./pods";
import { hookArgs, parseDefinitionArgs, ruleArgs, type ScanSpec, scanTypeArgs } from "./schema";

export type ScanTypeArgs = z.input<typeof scanTypeArgs> & ScanTransform;
export type ParseDefinitionArgs = z.input<typeof parseDefinitionArgs> & ScanTransform;
export type ScanCompletionHookArgs = z.input<typeof hookArgs> & ScanTransform;
export type CascadingRuleArgs = z.input<typeof ruleArgs> & ScanTransform;

abstract class Template extends ScanComponent {
  /** Enters it in the catalog, where scans find it. */
  protected enter(list: keyof Catalog, { namespace, backend }: Named, model: pulumi.Output<object>, nodes: ScanNodes) {
    const resources = [nodes.env ?? [], nodes.resource ?? []].flat();
    enterInCatalog({ cluster: clusterOf(this), subject: this.subject, namespace, backend, list, model, resources });
    this.registerOutputs({});
    return nodes;
  }

  protected declareJob<Model extends ParserModel>(
    [list, kind]: [keyof Catalog, string],
    spec: Named & Pick<ScanSpec, "env">,
    toSpec: (model: Model) => object,
    args: ScanTransform,
  ): ScanNodes {
    const { env, secret } = this.hideValues(kind, spec, spec.env);
    const model = this.modelOf<Model>(compact({ ...spec, env }));
    const nodes: ScanNodes = { env: secret };
    if (spec.backend === "operator") {
      this.warn(operator.templateWarnings(kind, spec as ParserModel));
      const type = { apiVersion: API_VERSION, kind };
      nodes.resource = this.customResource(type, spec, model.apply(toSpec), args, { dependsOn: secret });
    }
    return this.enter(list, spec, model, nodes);
  }
}

/**
 * A scanner: the template of the Job that a scan runs. nmap, nuclei, sslyze, ssh-audit and trivy are built in.
 *
 * @example
 * new ScanType("nmap", { namespace: "scans", tolerations: [{ key: "spot", operator: "Exists" }] });
 */
export class ScanType extends Template {
  /** The name that scans refer to it by. */
  readonly typeName: string;
  readonly nodes: ScanNodes;

  constructor(name: string, args: ScanTypeArgs, opts?: pulumi.ComponentResourceOptions) {
    super("ScanType", name, opts);
    const spec = this.named(scanTypeArgs, args);
    refuse(this.subject, checkType(spec));
    this.typeName = spec.name;
    this.nodes = this.declareJob(["types", "ScanType"], spec, operator.scanTypeSpec, args);
  }
}

/**
 * A parser: the template of the Job that turns a raw result into findings. It is named after the result's type.
 *
 * @example
 * new ParseDefinition("nmap-xml", { namespace: "scans", resources: { limits: { memory: "200Mi" } } });
 */
export class ParseDefinition extends Template {
  readonly nodes: ScanNodes;

  constructor(name: string, args: ParseDefinitionArgs, opts?: pulumi.ComponentResourceOptions) {
    super("ParseDefinition", name, opts);
    const spec = this.named(parseDefinitionArgs, args);
    refuse(this.subject, checkParser(spec));
    this.nodes = this.declareJob(["parsers", "ParseDefinition"], spec, operator.parseDefinitionSpec, args);
  }
}

/**
 * A hook: the template of a Job that receives the findings of each scan in its namespace.
 *
 * @example new ScanCompletionHook("chat", { namespace: "scans", webhook: { url } });
 */
export class ScanCompletionHook extends Template {
  readonly nodes: ScanNodes;

  constructor(name: string, args: ScanCompletionHookArgs, opts?: pulumi.ComponentResourceOptions) {
    super("ScanCompletionHook", name, opts);
    const { webhook, ...spec } = this.named(hookArgs, args);
    const variables = compact({
      WEBHOOK_URL: webhook && pulumi.secret(webhook.url),
      WEBHOOK_APIKEY_HEADER_NAME: webhook?.header?.name,
      WEBHOOK_APIKEY_HEADER_VALUE: webhook?.header && pulumi.secret(webhook.header.value),
    }) as ScanSpec["env"];
    const env = { ...spec.env, ...variables };
    this.nodes = this.declareJob(["hooks", "ScanCompletionHook"], { ...spec, env }, operator.hookSpec, args);
  }
}

/**
 * Starts a further scan from a finding. It applies to the scans that enable it under `cascades`.
 *
 * @example
 * new CascadingRule("ssh", {
 *   namespace: "scans",
 *   matches: { anyOf: [{ category: "Open Port", attributes: { service: "ssh", state: "open" } }] },
 *   scanSpec: { scanType: "ssh-audit", parameters: ["{{$.hostOrIP}}", "--port={{attributes.port}}"] },
 * });
 */
export class CascadingRule extends Template {
  /** The name that scans choose it by. */
  readonly ruleName: string;
  readonly nodes: ScanNodes;

  constructor(name: string, args: CascadingRuleArgs, opts?: pulumi.ComponentResourceOptions) {
    super("CascadingRule", name, opts);
    const spec = this.named(ruleArgs, args);
    const { env, secret } = this.hideValues("CascadingRule", spec, spec.scanSpec.env, (value) => value.includes("{{"));
    const hidden = { ...spec, scanSpec: compact({ ...spec.scanSpec, env }) };
    const model = this.modelOf<RuleModel>(hidden);
    this.ruleName = spec.name;
    this.nodes = { env: secret };
    if (spec.backend === "operator") {
      const type = { apiVersion: operator.RULE_API_VERSION, kind: "CascadingRule" };
      const labelled = { ...spec, labels: { ...spec.labels, [operator.RULE_LABEL]: asLabel(spec.name) } };
      this.nodes.resource = this.customResource(type, labelled, model.apply(operator.ruleSpec), args, {
        dependsOn: secret,
      });
    }
    this.enter("rules", spec, model, this.nodes);
  }
}
