// A slot's release, with the image of a container where it has one.
import type { dynamic } from "@pulumi/pulumi";
import { compact } from "../../core/values";
import { moving, refuseBareMove } from "../../hosts/release/move";
import type { ReleaseProps } from "../../hosts/release/props";
import { observe, provider as plain, release } from "../../hosts/release/provider";
import { labelOf, slotOf } from "../../hosts/slot";
import { redact } from "../../hosts/ssh/output";
import { type KeysInUse, refuseEarlierKey } from "../backup/key-names";
import { restartNotice } from "../postgresql/restarts";
import { chooseImage, type DeployedImage, type WantedImage } from "./image";
import { dockerPlaces } from "./workload";

export interface ImageProps extends ReleaseProps, WantedImage, DeployedImage, KeysInUse {
  /** The label of the slot whose image this one runs too. Unset in that slot itself. */
  imageOf?: string;
  /** On the first instance: the names of the jobs, and the endpoints that have a public port. */
  jobs?: string[];
  published?: { publicPort: number; containerPort: number; from?: string[] }[];
}

function withImageFile(props: ImageProps): ReleaseProps {
  const { image, files, rendered, secrets } = props;
  if (image === undefined) return props;
  const { image: path, unit } = dockerPlaces(slotOf(props));
  return {
    ...props,
    files: { ...files, [path]: { content: `${image}\n`, mode: "644", restarts: unit } },
    rendered: { ...rendered, [path]: `${redact(image, secrets)}\n` },
  };
}

/** Only the host that decides keeps a rollback in the state. The others take its image. */
const running = (props: ImageProps, { image, heldBack }: DeployedImage): ImageProps =>
  compact({ ...props, image, heldBack: props.imageOf === undefined ? heldBack : undefined });

/** `deployed` is the state's word at first, and the host's where that knows of another rollback. */
async function apply(props: ImageProps, olds?: ImageProps, deployed: DeployedImage = olds ?? {}): Promise<ImageProps> {
  const held = chooseImage(props.server, deployed, props);
  const chosen = held.heldBack ? held : props;
  if (held.heldBack) {
    const notice = `The service is pinned to ${held.image} after a rollback from ${held.heldBack}. Run \`pulumi refresh\` to record the rollback.`;
    console.warn(`${labelOf(props)}: ${redact(notice, props.secrets)}`);
  }
  const hold = { expected: deployed.heldBack, next: chosen.heldBack };
  const told = await release(withImageFile({ ...props, ...chosen }), olds && withImageFile(olds), hold);
  return told ? apply(props, olds, { image: told.version, heldBack: told.heldBack }) : running(props, chosen);
}

export const provider: dynamic.ResourceProvider<ImageProps, ImageProps> = {
  // The inputs that `olds` holds are those of the last release that passed, so a tag that failed does not last.
  async check(olds, { keepTag, ...news }) {
    refuseBareMove(olds, news);
    refuseEarlierKey(labelOf(news), olds, news);
    const { image, heldBack } = chooseImage(news.server, olds, { image: news.image, keepTag });
    if (heldBack) {
      console.warn(
        `${labelOf(news)} is pinned to ${image} after a rollback from ${heldBack}. To unpin it, deploy a new image, or run croft rollback --to.`,
      );
    }
    return { inputs: compact({ ...news, image, heldBack }) };
  },
  diff(id, olds, news) {
    const notice = restartNotice(olds, news);
    if (notice) console.warn(notice);
    return plain.diff(id, olds, news);
  },
  create: async (props) => ({ id: props.server, outs: await apply(props) }),
  update: async (_id, olds, news) => ({ outs: await moving(olds, news, () => apply(news, olds)) }),

  // A rollback is no drift, and nor is a release that finished after its `up` was cut off. The state takes on the image.
  async read(id, state) {
    if (state?.image === undefined) return plain.read(id, state);
    const { drift, good } = await observe(state.renderTo === undefined ? state : withImageFile(state));
    const { drift: _, ...inputs } = good?.version ? running(state, { ...good, image: good.version }) : state;
    return { id, props: compact({ ...inputs, drift }), inputs };
  },
  delete: (id, props) => plain.delete(id, withImageFile(props)),
};
