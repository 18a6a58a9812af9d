// The variables of a link to a bucket.
import { resolveEndpoint } from "../../s3/resolve";
import { KEY_NAMES, storeVariables } from "../../s3/workload-resolve";

/** Which variables a store has does not depend on where it is. */
export const ANY_ENDPOINT = resolveEndpoint({ host: "s3.invalid" });

export const BUCKET_VARIABLES = [...Object.keys(storeVariables(ANY_ENDPOINT, "")), ...Object.values(KEY_NAMES)];

/** The store's URL on the internet, for presigned URLs. The other variables name its private address. */
export const PUBLIC_ENDPOINT = "BUCKET_PUBLIC_ENDPOINT";
export const GARAGE_VARIABLES = [...BUCKET_VARIABLES, PUBLIC_ENDPOINT];
