// The names of container images, as Docker and containerd read them.
import { isIPv6 } from "node:net";
import type { z } from "zod";
import { type Fault, textWithout } from "./parts";

const LONGEST_PATH = 255;
const HOST_LABEL = /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/i;
const SEPARATOR = /^(\.|__?|-+)$/;
export const IMAGE_TAG = /^\w[\w.-]{0,127}$/;
export const IMAGE_DIGEST = /^sha256:[0-9a-f]{64}$/;

/** A registry's host, with or without a port. */
function isRegistry(text: string): boolean {
  const [, address, host = "", port = "1"] = /^(?:\[([\da-f:]+)\]|([^:]+))(?::(\d+))?$/i.exec(text) ?? [];
  const known = address ? isIPv6(address) : host.split(".").every((label) => HOST_LABEL.test(label));
  return known && Number(port) >= 1 && Number(port) <= 65535;
}

function isPathPart(part: string): boolean {
  const [before, ...between] = part.split(/[a-z0-9]+/);
  return before === "" && between.pop() === "" && between.every((separator) => SEPARATOR.test(separator));
}

/** The rule that a reference breaks, if any. */
function brokenRule(reference: string): string | undefined {
  if (/\s/.test(reference)) return "with no space or line break";
  if (reference.includes("://")) return "with no scheme such as https://";
  const [named = "", ...digests] = reference.split("@");
  if (digests.length > 0 && !IMAGE_DIGEST.test(digests.join("@"))) {
    return "with a digest of sha256: and 64 lower-case hex digits";
  }
  if (named.includes(":sha256:")) return "with an @ before its digest";
  const [, name = named, tag] = /^(.*):([^:/]*)$/.exec(named) ?? [];
  if (tag !== undefined && !IMAGE_TAG.test(tag)) {
    return "with a tag of 1 to 128 letters, digits, underscores, dots and hyphens, and no dot or hyphen first";
  }
  const [first = "", ...rest] = name.split("/");
  const hasRegistry = rest.length > 0 && /[.:A-Z]|^localhost$/.test(first);
  if (/:[a-z][^:\]]*\//i.test(name)) return "with no slash in its tag, and a number as its registry's port";
  if (hasRegistry && !isRegistry(first)) return "with a registry that is a host's name or address, and a valid port";
  const path = hasRegistry ? rest : [first, ...rest];
  if (path.some((part) => /[A-Z]/.test(part))) return "with a repository in lower case";
  if (!path.every(isPathPart)) {
    return "with a repository of letters and digits, joined by a slash, a dot, hyphens, or one or two underscores";
  }
  if (/^[0-9a-f]{64}$/.test(reference)) return "and not an image's id, which no registry knows";
  // Docker counts the folder that it puts its official images in.
  const repository = rest.length > 0 ? path.join("/") : `library/${name}`;
  return repository.length > LONGEST_PATH ? `with a repository of at most ${LONGEST_PATH} characters` : undefined;
}

function imageFault(reference: string): Fault | undefined {
  const rule = brokenRule(reference);
  const fix = "write it like nginx:1.29 or registry.example.org/team/app:1.4";
  return rule === undefined ? undefined : { rule: `must be an image reference, ${rule}`, fix };
}

/** `[registry[:port]/]repository[:tag][@digest]` */
export const imageReference: z.ZodString = textWithout(imageFault);
