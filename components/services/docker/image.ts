// Which image runs.
import { CroftError } from "../../core/errors";

/** What a release asks for. */
export interface WantedImage {
  image?: string;
  /** Whether `image` is only a repository, and the tag that is deployed stays. */
  keepTag?: boolean;
}

export interface DeployedImage {
  image?: string;
  /** The image that a rollback has left. While that is the one asked for, the rollback holds. */
  heldBack?: string;
}

/** `version` is what follows the repository: a tag after its colon, a digest after its at sign, both or neither. */
export function splitImage(image: string): { repository: string; version: string } {
  const [version = ""] = /(:\w[\w.-]*)?(@sha256:[0-9a-f]{64})?$/.exec(image) ?? [];
  return { repository: image.slice(0, image.length - version.length), version };
}

/** `tag` may be a digest. An empty one leaves the repository. */
export function withTag(image: string, tag: string): string {
  return splitImage(image).repository + (tag && (tag.includes(":") ? "@" : ":") + tag);
}

/**
 * The one place that decides, from what is wanted and what is deployed. A preview asks with what the state knows. A
 * release and a release command also ask with what the host says, as the state may not have heard of a rollback.
 */
export function chooseImage(server: string, old: DeployedImage, { image, keepTag }: WantedImage): DeployedImage {
  if (image === undefined) return {};
  if (keepTag && old.image === undefined) {
    throw new CroftError(
      `tag is empty, which keeps the deployed tag, but the state has no deployed tag for ${server}\n` +
        "    fix: give the service's tag a value for this run, such as by setting the environment variable that it reads",
    );
  }
  const asked = keepTag ? splitImage(image).repository + splitImage(old.image ?? "").version : image;
  const holds = old.heldBack !== undefined && asked === (keepTag ? old.image : old.heldBack);
  return holds ? { image: old.image, heldBack: old.heldBack } : { image: asked };
}
