// A workload as the resource that releases it.
import type * as pulumi from "@pulumi/pulumi";
import { DynamicResource } from "../../core/pulumi/dynamic";
import { compact } from "../../core/values";
import type { Slot } from "../slot";
import { type Hook, type HostFile, type Stage, template, type Workload } from "../workload";
import { contentOf, maskedContentOf, secretsOf } from "./content";

const STAGES: readonly Stage[] = ["prepare", "restore", "initialize", "check", "status", "finish", "clean"];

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
    { packages, masked, units, loopbackPorts, files }: Workload,
    { described = {}, ...inputs }: pulumi.Inputs & { described?: pulumi.Inputs },
    opts: pulumi.CustomResourceOptions,
  ) {
    const delivered = files.map((file) => {
      const entry = compact({ content: contentOf(file), mode: modeOf(file), restarts: file.restarts });
      return [file.path, entry] as const;
    });
    const secrets = secretsOf([...files, { path: "", content: template(described, String) }]);
    const props = { packages, masked, units, loopbackPorts, files: Object.fromEntries(delivered), secrets };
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
