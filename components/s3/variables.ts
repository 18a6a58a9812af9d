import type { Endpoint } from "./references";

/** The ConfigMap's key for the CA's certificate. It is a valid variable name, as `envFrom` takes every key. */
export const CA_KEY = "BUCKET_CA_CERT";

export const KEY_NAMES = {
  accessKey: "AWS_ACCESS_KEY_ID",
  secretKey: "AWS_SECRET_ACCESS_KEY",
  sessionToken: "AWS_SESSION_TOKEN",
} as const;

/** The variables that describe a store, by the names that the AWS SDKs and Rook use. None is secret. */
export function storeVariables(
  endpoint: Endpoint,
  bucketName?: string,
  ca?: { pem: string; file: string },
): Record<string, string> {
  return {
    AWS_ENDPOINT_URL: endpoint.url,
    AWS_ENDPOINT_URL_S3: endpoint.url,
    AWS_REGION: endpoint.region,
    AWS_DEFAULT_REGION: endpoint.region,
    AWS_S3_FORCE_PATH_STYLE: String(endpoint.accessStyle === "path"),
    // The SDKs' default checksums are refused by many stores other than AWS.
    AWS_REQUEST_CHECKSUM_CALCULATION: "when_required",
    AWS_RESPONSE_CHECKSUM_VALIDATION: "when_required",
    BUCKET_HOST: endpoint.host,
    BUCKET_PORT: String(endpoint.port),
    BUCKET_REGION: endpoint.region,
    BUCKET_SUBREGION: "",
    BUCKET_TLS: endpoint.tls,
    ...(bucketName === undefined ? {} : { BUCKET_NAME: bucketName }),
    ...(ca && { [CA_KEY]: ca.pem, AWS_CA_BUNDLE: ca.file, NODE_EXTRA_CA_CERTS: ca.file }),
  };
}
