// Buckets that Rook, or another provisioner of ObjectBucketClaims, provides.
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { formatDuration, milliseconds, seconds } from "../../core/duration";
import { CroftError } from "../../core/errors";
import { objectId, owned, readSecret } from "../../core/kubernetes/objects";
import { provided } from "../../core/pulumi/mocked";
import { type Transform, transformed } from "../../core/pulumi/transform";
import { compact } from "../../core/values";
import { optionalValue, secretValue } from "../access";
import { DEFAULT_REGION, regionIn } from "../api/region";
import type { BucketSpec, Claim } from "../bucket-schema";
import type { ConnectionSpec } from "../connection-schema";
import { KEY_NAMES } from "../variables";

export interface Claimed {
  bucketName: pulumi.Output<string>;
  connection: ConnectionSpec;
  resource?: k8s.apiextensions.CustomResource;
}

export interface ClaimArgs {
  claim: Claim;
  bucket: BucketSpec;
  /** The bucket's name, or the start of a generated one. */
  baseName: pulumi.Input<string>;
  metadata: k8s.types.input.meta.v1.ObjectMeta & { namespace: pulumi.Input<string> };
  transform?: Transform<k8s.apiextensions.CustomResourceArgs>;
}

const DEFAULT_TIMEOUT = "5m";

/** The provider says only that it timed out waiting for a condition. */
function explainTimeout(claim: pulumi.Resource, bucket: pulumi.Resource, timeout: number): void {
  if (pulumi.runtime.isDryRun()) return;
  const message =
    `The claim is not Bound after ${formatDuration(timeout)}. A claim that fails stays Pending: check that its storage ` +
    "class exists, and read the provisioner's log. To wait longer, raise claim.timeout.";
  const timer = setTimeout(() => void pulumi.log.warn(message, bucket), timeout).unref();
  claim.urn.apply(() => clearTimeout(timer));
}

function declareClaim(
  name: string,
  args: ClaimArgs,
  opts: pulumi.CustomResourceOptions,
): k8s.apiextensions.CustomResource {
  const { claim, bucket, baseName, metadata } = args;
  const annotations = {
    "pulumi.com/waitFor": "jsonpath={.status.phase}=Bound",
    "pulumi.com/timeoutSeconds": String(seconds(claim.timeout ?? DEFAULT_TIMEOUT)),
  };
  const spec = compact({
    storageClassName: claim.storageClass,
    [bucket.generateName ? "generateBucketName" : "bucketName"]: baseName,
    additionalConfig: claim.additionalConfig,
  });
  return new k8s.apiextensions.CustomResource(
    ...transformed(
      args.transform,
      `${name}-claim`,
      {
        apiVersion: "objectbucket.io/v1alpha1",
        kind: "ObjectBucketClaim",
        metadata: { ...metadata, annotations: owned(annotations) },
        spec,
      },
      {
        ...opts,
        // The provisioner ignores a change to these, and Pulumi would report it as made.
        replaceOnChanges: ["spec.storageClassName", "spec.bucketName", "spec.generateBucketName"],
        deleteBeforeReplace: true,
      },
    ),
  );
}

/** Declares a claim and waits until it is bound, or finds an existing one. Then reads its ConfigMap and Secret. */
export function claimBucket(
  name: string,
  args: ClaimArgs,
  parent: pulumi.Resource,
  lifecycle: pulumi.CustomResourceOptions,
): Claimed {
  const { claim, metadata } = args;
  const resource = claim.existing === undefined ? declareClaim(name, args, { parent, ...lifecycle }) : undefined;
  if (resource) explainTimeout(resource, parent, milliseconds(claim.timeout ?? DEFAULT_TIMEOUT));
  // A new claim's id is unknown in a preview, which puts off the reads until it is bound.
  const id = resource?.id ?? objectId(metadata.namespace, claim.existing ?? "");
  const placeholder = { BUCKET_NAME: name, BUCKET_HOST: "s3.example", BUCKET_PORT: "443" };
  const data = provided(k8s.core.v1.ConfigMap.get(`${name}-claim-config`, id, { parent }).data, placeholder);
  const keys = readSecret(`${name}-claim-keys`, id, { parent }).data;
  const field = (key: string): pulumi.Output<string> =>
    pulumi.all([id, data]).apply(([id, values]) => {
      if (values?.[key]) return values[key];
      throw new CroftError(`The ConfigMap ${id} has no ${key}. Is it that of an ObjectBucketClaim?`);
    });
  const key = (key: string): pulumi.Output<string> => secretValue(keys, key, `The Secret of the claim of "${name}"`);
  return {
    resource,
    bucketName: field("BUCKET_NAME"),
    connection: {
      host: field("BUCKET_HOST"),
      port: field("BUCKET_PORT").apply(Number),
      region:
        claim.region ??
        data.apply((values) => values?.BUCKET_REGION || (regionIn(values?.BUCKET_HOST ?? "") ?? DEFAULT_REGION)),
      accessStyle: claim.accessStyle,
      tls: claim.tls,
      credentials: {
        accessKey: key(KEY_NAMES.accessKey),
        secretKey: key(KEY_NAMES.secretKey),
        sessionToken: optionalValue(keys, KEY_NAMES.sessionToken),
      },
    },
  };
}
