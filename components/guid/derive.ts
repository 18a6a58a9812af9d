import { createHash } from "node:crypto";
import { toUuid } from "../core/uuid";

/** The annotation that holds a resource's name for people. */
export const DISPLAY_NAME = "croft/display-name";

const DNS_NAMESPACE = "6ba7b810-9dad-11d1-80b4-00c04fd430c8";

const bytesOf = (uuid: string): Buffer => Buffer.from(uuid.replaceAll("-", ""), "hex");

function version5(namespace: string, name: string): string {
  return toUuid(createHash("sha1").update(bytesOf(namespace)).update(name).digest(), 5);
}

/** A version 5 GUID, the same that Korifi derives from this parent and these segments. */
export function deriveGuid(parent: string, ...segments: readonly string[]): string {
  return version5(version5(DNS_NAMESPACE, parent), segments.join(":").trim());
}

/** Makes a version 4 GUID of 16 random bytes in hex. The random provider's own UUID sets no version. */
export function randomGuid(hex: string): string {
  return toUuid(bytesOf(hex), 4);
}

/** True for a GUID, with or without a prefix. */
export function isGuid(name: string): boolean {
  return /^([a-z0-9][a-z0-9-]*)?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(name);
}
