// The step that runs a service's release command.
import * as pulumi from "@pulumi/pulumi";
import { milliseconds } from "../../core/duration";
import { DynamicResource } from "../../core/dynamic";
import { contentOf, secretsOf } from "../host/content";
import type { Host } from "../host/host";
import type { Inputs } from "../host/steps";
import { linkFiles } from "../links/workload";
import type { CommandProps } from "./command-provider";
import type { DockerConfig } from "./schema";
import { containerFile, loginFile, UNIT } from "./workload";

export interface CommandArgs {
  host: Host;
  image: { name: pulumi.Input<string>; keepTag?: pulumi.Input<boolean> };
  /** With the variables that the command gets. */
  config: DockerConfig;
  /** What makes a new release, beside the image and the command. Passwords and keys of links do not. */
  settings: object;
}

class ReleaseCommand extends DynamicResource {
  constructor(name: string, props: Inputs<CommandProps>, opts: pulumi.CustomResourceOptions) {
    super("ReleaseCommand", name, props, opts);
  }
}

export function declareReleaseCommand(name: string, args: CommandArgs, parent: pulumi.Resource): pulumi.Resource {
  const { host, image, config, settings } = args;
  const { release = [] } = config;
  const { command, timeout = "30m" } = Array.isArray(release) ? { command: release } : release;
  // A new volume gets its backup only in the release, and must be empty until then.
  const container = containerFile({ ...config, command, endpoints: [], stateless: true });
  const files = [container, ...loginFile(config), ...linkFiles(UNIT, config.linkedFiles)];
  const props = {
    ...host.target,
    image: image.name,
    keepTag: image.keepTag,
    settings: pulumi.secret({ ...settings, command }),
    timeout: milliseconds(timeout),
    files: Object.fromEntries(files.map((file) => [file.path, contentOf(file)])),
    secrets: secretsOf(files),
  };
  return new ReleaseCommand(name, props, { parent, dependsOn: [host.setup, host.network] });
}
