// The step that runs a service's release command.
import * as pulumi from "@pulumi/pulumi";
import { milliseconds } from "../../core/duration";
import { type Path, ValidationError } from "../../core/errors";
import { DynamicResource } from "../../core/pulumi/dynamic";
import type { Host } from "../../hosts/host";
import { contentOf, secretsOf } from "../../hosts/release/content";
import type { Inputs } from "../../hosts/resources";
import { isShared, type Slot } from "../../hosts/slot";
import type { CommandProps } from "./command-provider";
import type { DockerConfig } from "./schema";
import { SECRET_ARGUMENT } from "./words";
import { containerFiles } from "./workload";

export interface CommandArgs {
  host: Host;
  slot: Slot;
  image: { image: pulumi.Input<string>; keepTag?: pulumi.Input<boolean> };
  /** With the variables that the command gets. */
  config: DockerConfig;
  /** What makes a new release, beside the image and the command. Passwords and keys of links do not. */
  settings: object;
}

type Commands = Pick<DockerConfig, "command" | "entrypoint" | "release" | "jobs">;

/** The commands, once each word is known to be no secret. */
export function openCommands(subject: string, { command, entrypoint, release, jobs }: Commands): Commands {
  const open = (path: Path, words: pulumi.Input<string>[]): pulumi.Input<string>[] =>
    words.map((word, index) => {
      if (typeof word === "string") return word;
      return pulumi.output(pulumi.isSecret(pulumi.output(word))).apply((secret) => {
        if (!secret) return pulumi.output(word);
        throw new ValidationError(subject, [{ path: [...path, index], ...SECRET_ARGUMENT }]);
      });
    });
  return {
    command: command && open(["command"], command),
    entrypoint: entrypoint && open(["entrypoint"], entrypoint),
    jobs: jobs.map((job, index) => ({ ...job, command: open(["jobs", index, "command"], job.command) })),
    release: Array.isArray(release)
      ? open(["release"], release)
      : release && { ...release, command: open(["release", "command"], release.command) },
  };
}

class ReleaseCommand extends DynamicResource {
  constructor(name: string, props: Inputs<CommandProps>, opts: pulumi.CustomResourceOptions) {
    super("ReleaseCommand", name, props, opts);
  }
}

export function declareReleaseCommand(name: string, args: CommandArgs, parent: pulumi.Resource): pulumi.Resource {
  const { host, slot, image, config, settings } = args;
  const { release = [] } = config;
  const { command, timeout = "30m" } = Array.isArray(release) ? { command: release } : release;
  // A new volume gets its backup only in the release, and must be empty until then.
  const files = containerFiles(slot, { ...config, command, endpoints: [], stateless: true });
  const props = {
    ...host.target,
    ...image,
    settings: pulumi.secret({ ...settings, command }),
    timeout: milliseconds(timeout),
    files: Object.fromEntries(files.map((file) => [file.path, contentOf(file)])),
    secrets: secretsOf(files),
  };
  return new ReleaseCommand(name, props, {
    parent,
    dependsOn: [host.setup, host.network, ...(isShared(slot) ? [host.endsWith] : [])],
  });
}
