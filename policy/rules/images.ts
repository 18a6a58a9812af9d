import { at, kubernetesKind, mapsIn, type Resource } from "../../components/core/planned";
import { planOf } from "../../components/scans/state";
import { plannedImage, splitImage } from "../../components/services/state";
import { type Rule, where } from "../rule";

function imagesOf(resource: Resource): string[] {
  const { props } = resource;
  const inSpec =
    kubernetesKind(resource) === undefined ? [] : [at(props, "spec"), at(props, "template"), planOf(resource)];
  const images = [
    plannedImage(resource),
    ...mapsIn(inSpec).map(([map, path]) => !/labels|annotations|env/i.test(String(path.at(-1))) && map.image),
  ];
  return [...new Set(images.filter((image) => typeof image === "string"))];
}

/** A version or a commit. Words such as `latest`, `stable` and `alpine` move. */
const PINNED = /^:([0-9a-f]{7,}$|(?!latest).*\d)|@sha256:/;

export const pinnedImages: Rule = {
  name: "pinned-images",
  description: "Images are pinned to a version or a digest.",
  lenient: "advisory",
  settings: { digests: { type: "boolean", default: false } },
  check: (resource, { digests }) =>
    imagesOf(resource).flatMap((image) =>
      where(
        !(digests ? /@sha256:/ : PINNED).test(splitImage(image).version),
        `The image ${image} is not pinned, so its contents can change.`,
        digests ? "add its digest, as @sha256:..." : "give it a version's or a commit's tag, or a digest",
      ),
    ),
};
