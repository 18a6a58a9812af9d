// Buckets and secrets as things to link to.
import { isUtf8 } from "node:buffer";
import * as pulumi from "@pulumi/pulumi";
import { mapValues } from "../../core/values";
import type { S3Keys } from "../../s3/access";
import { S3Bucket } from "../../s3/bucket";
import type { Endpoint } from "../../s3/references";
import { CA_KEY, KEY_NAMES, storeVariables } from "../../s3/variables";
import { GeneratedSecret } from "../../secrets/generated-secret";
import { ANY_ENDPOINT } from "./bucket-variables";
import type { Grant, LinkSource, LinkTarget } from "./link";

interface BucketAccess {
  endpoint: pulumi.Input<Endpoint>;
  ca?: pulumi.Input<string>;
  credentials?: S3Keys;
}

/** The variables that pods get, each an output of its own, so that their names are known in a preview. */
export function bucketGrant(access: BucketAccess, bucketName: pulumi.Input<string>, caFile: string): Grant {
  const { endpoint, ca, credentials } = access;
  const trust = ca === undefined ? undefined : { pem: "", file: caFile };
  const values = pulumi.all([endpoint, bucketName]).apply(([known, name]) => storeVariables(known, name, trust));
  const { [CA_KEY]: _, ...names } = storeVariables(ANY_ENDPOINT, "", trust);
  const keys = credentials && {
    [KEY_NAMES.accessKey]: credentials.accessKey,
    [KEY_NAMES.secretKey]: credentials.secretKey,
    ...(credentials.sessionToken && { [KEY_NAMES.sessionToken]: credentials.sessionToken }),
  };
  return { ca, variables: { ...mapValues(names, (_, name) => values.apply((all) => all[name] ?? "")), ...keys } };
}

/** A value as it is, or in base64 where no variable could hold it. */
function asText(base64: string): string {
  const bytes = Buffer.from(base64, "base64");
  return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : base64;
}

/** What a link stands for. Undefined where it is nothing that can be linked to. */
export function targetsOf(source: LinkSource): LinkTarget[] | undefined {
  if (source instanceof S3Bucket) {
    const grant: LinkTarget["grant"] = ({ caFile }) => bucketGrant(source.access, source.bucketName, caFile);
    return [{ kind: "bucket", name: source.componentName, grant }];
  }
  if (source instanceof GeneratedSecret) {
    const variables = Object.fromEntries(source.keys.map((key) => [key, source.base64(key).apply(asText)]));
    return [{ kind: "secret", name: source.componentName, grant: () => ({ variables }) }];
  }
  if (typeof source !== "object" || source === null || pulumi.Output.isInstance(source)) return undefined;
  if ("linkTargets" in source) return source.linkTargets();
  return typeof source.grant === "function" ? [source] : undefined;
}
