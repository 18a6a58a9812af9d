// Buckets that Rook, or another provisioner of ObjectBucketClaims, provides.
import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import { formatDuration, milliseconds, seconds } from "../../core/duration";
import { CroftError } from "../../core/errors";
import { objectId, owned, readSecret } from "../../core/kubernetes/objects";
import { scopeLabels } from "../../core/names";
import { provided } from "../../core/pulumi/mocked";
import { scopeOf } from "../../core/pulumi/scope";
import { type Transform, transformed } from "../../core/pulumi/transform";
import { compact } from "../../core/values";
import { optionalValue, secretValue } from "../access";
import { DEFAULT_REGION, regionIn } from "../api/region";
import type { Claim, ResolvedBucket } from "../bucket-schema";
import type { ConnectionSpec } from "../connection-schema";
import { KEY_NAMES } from "../variables";

export interface Claimed {
  bucketName: pulumi.Output<string>;
  connection: ConnectionSpec;
  resource?: k8s.apiextensions.CustomResource;
}

export interface ClaimArgs {
  claim: Claim;
  bucket: ResolvedBucket;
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

function declareClaim(name: string, { claim, bucket, transform }: ClaimArgs, parent: pulumi.Resource) {
  const metadata = { name: bucket.name, namespace: bucket.namespace ?? "", labels: scopeLabels(scopeOf(bucket)) };
  const annotations = {
    "pulumi.com/waitFor": "jsonpath={.status.phase}=Bound",
    "pulumi.com/timeoutSeconds": String(seconds(claim.timeout ?? DEFAULT_TIMEOUT)),
  };
  const spec = compact({
    storageClassName: claim.storageClass,
    [bucket.generateName ? "generateBucketName" : "bucketName"]: bucket.baseName,
    additionalConfig: claim.additionalConfig,
  });
  const object = {
    apiVersion: "objectbucket.io/v1alpha1",
    kind: "ObjectBucketClaim",
    metadata: { ...metadata, annotations: owned(annotations) },
    spec,
  };
  // The provisioner ignores a change to these, and Pulumi would report it as made.
  const replaceOnChanges = ["spec.storageClassName", "spec.bucketName", "spec.generateBucketName"];
  const opts = { parent, ...bucket.lifecycle, replaceOnChanges, deleteBeforeReplace: true };
  return new k8s.apiextensions.CustomResource(...transformed(transform, `${name}-claim`, object, opts));
}

/** Declares a claim and waits until it is bound, or finds an existing one. Then reads its ConfigMap and Secret. */
export function claimBucket(name: string, args: ClaimArgs, parent: pulumi.Resource): Claimed {
  const { claim, bucket } = args;
  const resource = claim.existing === undefined ? declareClaim(name, args, parent) : undefined;
  if (resource) explainTimeout(resource, parent, milliseconds(claim.timeout ?? DEFAULT_TIMEOUT));
  // A new claim's id is unknown in a preview, which puts off the reads until it is bound.
  const id = resource?.id ?? objectId(bucket.namespace ?? "", claim.existing ?? "");
  const placeholder = { BUCKET_NAME: name, BUCKET_HOST: "s3.example", BUCKET_PORT: "443" };
  const data = provided(k8s.core.v1.ConfigMap.get(`${name}-claim-config`, id, { parent }).data, placeholder);
  const keys = readSecret(`${name}-claim-keys`, id, { parent }).data;
  const field = (key: string): pulumi.Output<string> =>
    pulumi.all([id, data]).apply(([id, values]) => {
      if (values?.[key]) return values[key];
      throw new CroftError(`The ConfigMap ${id} has no ${key}. Does it belong to an ObjectBucketClaim?`);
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
