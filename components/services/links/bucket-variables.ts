// The variables of a link to a bucket.
import { resolveEndpoint } from "../../s3/references";
import { KEY_NAMES, storeVariables } from "../../s3/variables";

/** Which variables a store has does not depend on where it is. */
export const ANY_ENDPOINT = resolveEndpoint({ host: "s3.invalid" });

/** Temporary keys add their session token to these. */
export const BUCKET_VARIABLES = [
  ...Object.keys(storeVariables(ANY_ENDPOINT, "")),
  KEY_NAMES.accessKey,
  KEY_NAMES.secretKey,
];

/** Keys that are read from a Secret may turn out to have no token, and some SDKs would sign with an empty one. */
export const isAbsentToken = (variable: string, value: string | undefined): boolean =>
  value === "" && variable.endsWith(KEY_NAMES.sessionToken);

/** The store's URL on the internet, for presigned URLs. The other variables name its private address. */
export const PUBLIC_ENDPOINT = "BUCKET_PUBLIC_ENDPOINT";
export const GARAGE_VARIABLES = [...BUCKET_VARIABLES, PUBLIC_ENDPOINT];
