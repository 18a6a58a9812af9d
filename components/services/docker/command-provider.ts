// Runs a release command on a service's first host, in the image that is about to be released.
import type { dynamic } from "@pulumi/pulumi";
import { HOUR, SECOND } from "../../core/duration";
import { changedKeys } from "../../core/pulumi/provider";
import { compact } from "../../core/values";
import { envFile, script } from "../../hosts/formats";
import { expectSuccess, run, showNotices } from "../../hosts/ssh/jobs";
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

async function execute(props: CommandProps): Promise<CommandState> {
  const { server, serverId, image, keepTag, settings, secrets, timeout } = props;
  if (props.renderTo === undefined) {
    const values = { SERVER_ID: serverId, PACKAGES, IMAGE: image ?? "", KEPT: keepTag ? "yes" : "" };
    const files = {
      ...Object.fromEntries(Object.entries(props.files).map(([path, content]) => [`files${path}`, content])),
      "containers.sh": script(__dirname, "containers.sh"),
      "job.env": envFile({ ...values, LIMIT: Math.ceil(timeout / SECOND) }),
    };
    // The job may also have to install Docker, and to pull the image.
    const job = { script: "release-command.sh", folder: __dirname, files, timeout: timeout + HOUR };
    const outcome = await run(props, job);
    expectSuccess(`release to ${server}: its release command failed, so no service has switched`, outcome, secrets);
    showNotices(server, outcome, secrets);
  }
  return compact({ server, image, settings, secrets, renderTo: props.renderTo });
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
