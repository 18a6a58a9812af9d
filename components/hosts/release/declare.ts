// A workload as the resource that releases it.
import type * as hcloud from "@pulumi/hcloud";
import type * as pulumi from "@pulumi/pulumi";
import { seconds } from "../../core/duration";
import { DynamicResource } from "../../core/pulumi/dynamic";
import { type Dependencies, withMore } from "../../core/pulumi/outputs";
import { compact } from "../../core/values";
import { domainsIn } from "../base/routes";
import { isShared, type Slot } from "../slot";
import type { Target } from "../ssh/target";
import { type Hook, type HostFile, STAGES, template, type Workload } from "../workload";
import { contentOf, maskedContentOf, secretsOf } from "./content";
import type { DataPlace } from "./props";

function modeOf({ secret, group, executable }: HostFile): string {
  if (secret && executable) return group ? `750:${group}` : "700";
  if (secret) return group ? `640:${group}` : "600";
  return executable ? "755" : "644";
}

export function hooksOf({ scripts }: Slot, { files, hooks = [] }: Workload): Hook[] {
  const named = STAGES.map((stage) => ({ stage, path: `${scripts}/${stage}.sh` }));
  return [...named.filter((hook) => files.some(({ path }) => path === hook.path)), ...hooks];
}

/** By relative path, with secrets masked. */
export const renderedFiles = (files: readonly Pick<HostFile, "path" | "content" | "secret">[]): pulumi.Inputs =>
  Object.fromEntries(files.map((file) => [file.path.slice(1), maskedContentOf(file)]));

/** The packages, files and units of a slot, switched as one and checked. */
export class Release extends DynamicResource {
  /** `inputs` are the other `ReleaseProps`. Any secret among `described` is struck from logs, like those in the files. */
  constructor(
    type: "HostBase" | "HostRelease",
    name: string,
    { packages, masked, units, reloads, loopbackPorts, files }: Workload,
    { described = {}, ...inputs }: pulumi.Inputs & { described?: pulumi.Inputs },
    opts: pulumi.CustomResourceOptions,
  ) {
    const delivered = files.map((file) => {
      const entry = compact({
        content: contentOf(file),
        mode: modeOf(file),
        restarts: file.restarts,
        early: file.early,
      });
      return [file.path, entry] as const;
    });
    const secrets = secretsOf([...files, { path: "", content: template(described, String) }]);
    const props = { packages, masked, units, reloads, loopbackPorts, files: Object.fromEntries(delivered), secrets };
    super(
      type,
      name,
      { ...props, ...described, ...inputs },
      { ...opts, additionalSecretOutputs: ["clientKey", "secrets"] },
    );
  }

  /** One of those that are `described`, as the provider has settled it. */
  output(key: string): pulumi.Output<unknown> {
    return Reflect.get(this, key) as pulumi.Output<unknown>;
  }
}

/** What the release of a slot needs of its server. */
export interface Releasable {
  /** The inputs with which any further SSH step reaches this host.  */
  target: { [Key in keyof Target]: pulumi.Input<NonNullable<Target[Key]>> };
  /** Its place in the private network. */
  network: hcloud.ServerNetwork;
  /** The step that delivers its base: the firewall, sshd, upkeep and the proxy. */
  base: Release;
  /** What each release on it takes, so that it runs again after a rebuild or a stop. */
  releaseInputs: pulumi.Inputs;
}

export interface ReleaseSpec {
  slot: Slot;
  workload: Workload;
  /** The units that no check covers, and how long they must keep running. */
  watched: string[];
  /** `hosts.minHealthyTime` */
  minHealthyTime: string | undefined;
  data: DataPlace | false;
  /** More inputs, for the service's own provider and readers. */
  described: pulumi.Inputs;
  /** What must be done before it starts. */
  after: Dependencies;
}

/** Returns the release, and the target of the slot's further steps. */
export function declareRelease(
  name: string,
  server: Releasable,
  spec: ReleaseSpec,
  parent: pulumi.Resource,
): { target: Releasable["target"]; release: Release } {
  const { slot, workload, after, minHealthyTime, ...rest } = spec;
  const target = { ...server.target, ...(isShared(slot) && { slot }) };
  const rendered = target.renderTo && renderedFiles(workload.files);
  const inputs = {
    ...{ ...target, ...server.releaseInputs, ...rest, rendered },
    hooks: hooksOf(slot, workload),
    domains: domainsIn(workload.routes ?? []),
    minHealthySeconds: minHealthyTime === undefined ? undefined : seconds(minHealthyTime),
  };
  const dependsOn = withMore(after, () => [server.base, server.network]);
  return { target, release: new Release("HostRelease", name, workload, inputs, { parent, dependsOn }) };
}
