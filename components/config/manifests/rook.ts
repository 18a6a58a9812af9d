// ObjectBucketClaims, and the ConfigMap and Secret that a bound one leaves.
import { KEY_NAMES } from "../../s3/variables";
import { get, textAt } from "../tree";
import type { Context, Document } from "./document";

function noteTls(document: Document, context: Context, how: string): void {
  if (context.extendedBuckets.has(document.name)) return;
  const fix = `for TLS, add to s3.buckets in the config: { name: ${document.name}, ${how}: { tls: webPki } }`;
  document.notice(undefined, "Rook's format does not tell whether the store uses TLS, so plain HTTP is assumed", fix);
}

export function readClaim(document: Document, context: Context): void {
  const spec = document.get("spec");
  document.allow(spec, [
    "storageClassName",
    "bucketName",
    "generateBucketName",
    "additionalConfig",
    "objectBucketName",
  ]);
  const generated = textAt(spec, "bucketName") ? undefined : get(spec, "generateBucketName");
  const claim = {
    storageClass: get(spec, "storageClassName"),
    additionalConfig: get(spec, "additionalConfig"),
    tls: "none",
  };
  context.add(
    "buckets",
    document.entry({ bucketName: generated ?? get(spec, "bucketName"), generateName: generated && true, claim }),
  );
  noteTls(document, context, "claim");
}

export function readClaimConfigMap(document: Document, context: Context): void {
  const data = document.get("data");
  const secret = context.twin(document, "Secret");
  if (secret) context.use(secret);
  // The claim itself is among the manifests, and these two are what it made.
  if (context.twin(document, "ObjectBucketClaim")) return;
  if (!textAt(data, "BUCKET_NAME"))
    document.refuse(data, "it has no BUCKET_NAME", "export it again once its claim is bound");
  const keys = secret?.secretValues();
  const connection = {
    host: get(data, "BUCKET_HOST"),
    port: textAt(data, "BUCKET_PORT") ? get(data, "BUCKET_PORT") : undefined,
    region: textAt(data, "BUCKET_REGION") ? get(data, "BUCKET_REGION") : undefined,
    tls: "none",
    credentials: keys && {
      accessKey: keys.get(KEY_NAMES.accessKey)?.text,
      secretKey: keys.get(KEY_NAMES.secretKey)?.text,
      sessionToken: keys.get(KEY_NAMES.sessionToken)?.text,
    },
  };
  context.add("buckets", document.entry({ bucketName: get(data, "BUCKET_NAME"), connection, mode: "reference" }));
  noteTls(document, context, "connection");
  if (!secret && !context.extendedBuckets.has(document.name)) {
    document.notice(
      undefined,
      "no Secret of the same name is among the manifests, so access is anonymous",
      `to read both from the cluster, declare a bucket with claim: { existing: ${document.name} } instead`,
    );
  }
}
