// Runs a release command on a service's first host, in the image that is about to be released.
import type { dynamic } from "@pulumi/pulumi";
import { HOUR, SECOND } from "../../core/duration";
import { changedKeys } from "../../core/pulumi/provider";
import { compact } from "../../core/values";
import { scripts } from "../../hosts/formats";
import { goodRelease } from "../../hosts/release/provider";
import { run } from "../../hosts/ssh/jobs";
import { expectSuccess, redact, showNotices } from "../../hosts/ssh/output";
import type { Target } from "../../hosts/ssh/target";
import { chooseImage, type WantedImage } from "./image";
import { PACKAGES } from "./workload";

/** What is kept of a run. */
export interface CommandState {
  server: string;
  image?: string;
  /** The command runs again when these or the image change, and not for a new server. */
  settings: unknown;
  /** To be struck from its logs. */
  secrets: string[];
  /** Set where the host was only rendered, so that nothing has run. */
  renderTo?: string;
}

export interface CommandProps extends CommandState, Target, WantedImage {
  /** In milliseconds. */
  timeout: number;
  /** Content by path, as the release will have it. */
  files: Record<string, string>;
}

/** The image to run it in. There is none where the release that follows would not run that, or will ask for a tag. */
async function comingImage(props: CommandProps): Promise<string | undefined> {
  const { server, keepTag, secrets } = props;
  const { version, heldBack } = await goodRelease(props);
  const image = props.image ?? version;
  const chosen = chooseImage(server, { image: version ?? image, heldBack }, { image, keepTag });
  if (!chosen.heldBack && chosen.image === image) return image;
  console.warn(redact(`${server}: The release command does not run, as the service stays on ${version}.`, secrets));
  return undefined;
}

async function execute(props: CommandProps): Promise<CommandState> {
  const { server, settings, secrets, timeout, renderTo } = props;
  const image = renderTo === undefined && (await comingImage(props));
  if (image) {
    const outcome = await run(props, {
      folder: __dirname,
      script: "release-command.sh",
      values: { PACKAGES, IMAGE: image, LIMIT: Math.ceil(timeout / SECOND) },
      files: scripts(__dirname, "containers.sh"),
      hostFiles: props.files,
      // The job may also have to install Docker, and to pull the image.
      timeout: timeout + HOUR,
    });
    expectSuccess(`release to ${server}: its release command failed, so no service has switched`, outcome, secrets);
    showNotices(server, outcome, secrets);
  }
  return compact({ server, image: props.image, settings, secrets, renderTo });
}

export const provider: dynamic.ResourceProvider<CommandProps, CommandState> = {
  async check(olds, news) {
    // A command that is new to a running service has no tag to keep, and takes the image that the host runs.
    const { image } = news.keepTag && olds.image === undefined ? olds : chooseImage(news.server, olds, news);
    return { inputs: compact({ ...news, image }) };
  },
  diff: async (_id, olds, news) => ({
    changes: changedKeys<CommandState, keyof CommandState>(olds, news, ["image", "settings", "renderTo"]).length > 0,
  }),
  create: async (props) => ({ id: props.server, outs: await execute(props) }),
  update: async (_id, _olds, news) => ({ outs: await execute(news) }),
};
