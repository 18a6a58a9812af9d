import { z } from "zod";
import { CroftError, messageOf } from "../../core/errors";
import { readText } from "../../core/files";
import { checked, name, object, secretText } from "../../core/schema/parts";
import { compact, lazy } from "../../core/values";
import { regionIn } from "../../s3/api/region";
import type { S3BucketArgs } from "../../s3/bucket";
import { checkKeys, region, sessionToken } from "../../s3/connection-schema";
import type { ProviderType } from "../contract";

const DEFAULT_REGION = "eu-central-1";

const schema = checked(
  object({
    /**
     * For compatibility with Solidblocks: like `backup_s3`, but also declares the AWS bucket
     * `<cloud>-<environment>-backup`.
     */
    type: z.literal("backup_aws_s3"),
    /** A name, by which an environment can override this entry. */
    name: name.optional(),
    /**
     * The bucket's region.
     * @default the one that the host name in AWS_ENDPOINT_URL gives, or else eu-central-1
     */
    region: region.optional(),
    /**
     * The access key's id. Every host gets this key, so it should have access only to the backup bucket.
     * @default the variable AWS_ACCESS_KEY_ID
     */
    accessKey: secretText.optional(),
    /**
     * The secret access key.
     * @default the variable AWS_SECRET_ACCESS_KEY
     */
    secretKey: secretText.optional(),
    /**
     * The session token of temporary keys. Backups fail when it expires, so Croft never reads it from the environment
     * by default.
     */
    sessionToken: sessionToken.optional(),
  }),
  checkKeys,
);

function readCa(file: string): string {
  try {
    return readText(file);
  } catch (error) {
    throw new CroftError(`The backup_aws_s3 provider cannot use AWS_CA_BUNDLE: ${messageOf(error)}`);
  }
}

/** As in AWS's own tools, `AWS_ENDPOINT_URL` names another store, which has the region and CA of the variables beside it. */
export function awsConnection(config: z.output<typeof schema>, env: NodeJS.ProcessEnv): S3BucketArgs["connection"] {
  const { accessKey = env.AWS_ACCESS_KEY_ID, secretKey = env.AWS_SECRET_ACCESS_KEY } = config;
  if (!accessKey || !secretKey || (config.accessKey === undefined && env.AWS_SESSION_TOKEN)) {
    throw new CroftError(
      "The backup_aws_s3 provider needs a permanent access key, because hosts keep using it.\n" +
        "    fix: give it accessKey and secretKey, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY and no AWS_SESSION_TOKEN",
    );
  }
  const credentials = compact({ accessKey, secretKey, sessionToken: config.sessionToken });
  const { AWS_ENDPOINT_URL: url, AWS_REGION: otherRegion, AWS_CA_BUNDLE: caFile } = env;
  if (url) {
    const named = URL.canParse(url) ? regionIn(new URL(url).hostname) : undefined;
    const tls = caFile ? { ca: readCa(caFile) } : undefined;
    return { url, region: otherRegion || (config.region ?? named ?? DEFAULT_REGION), tls, credentials };
  }
  const { region = DEFAULT_REGION } = config;
  return {
    host: `s3.${region}.amazonaws.com`,
    region,
    accessStyle: "virtualHosted",
    credentials,
  };
}

export const backupAwsS3: ProviderType<typeof schema> = {
  type: "backup_aws_s3",
  kind: "backup",
  hasBucket: true,
  schema,
  build(config, opts, { name: prefix, platform: { name: cloud, environment } }) {
    const backupBucket = lazy(() => {
      const { S3Bucket } = require("../../s3/bucket") as typeof import("../../s3/bucket");
      const connection = awsConnection(config, process.env);
      const args = { cloud, environment, name: "backup", connection, onDelete: "retain" as const };
      return new S3Bucket(`${prefix}-aws-backup`, args, opts);
    });
    return { backupBucket };
  },
};
