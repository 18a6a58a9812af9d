import { createHmac } from "node:crypto";
import path from "node:path";
import { httpRequest } from "../../components/core/http";
import { BucketClient } from "../../components/s3/api/client";
import { writeFile } from "../files";
import { writeCertificate } from "./certificates";
import { type Context, type Part, versionOf } from "./part";
import { addKey } from "./s3-keys";
import { requirePorts } from "./state";

const REGION = "us-east-1";
/** The bucket for shared Pulumi state, and the AWS profile that holds its keys. */
const STATE = "croft-state";

export async function startS3({ dir, world, supervisor }: Context, minio: string, host: string): Promise<Part> {
  await requirePorts(dir, world, ["s3"]);
  const certs = path.join(dir, "s3", "certs");
  writeCertificate(certs, world.ca, [host]);
  const caFile = writeFile(path.join(dir, "ca.pem"), world.ca.cert);
  const address = `${host}:${world.ports.s3}`;
  const url = `https://${address}`;

  // A relative path, because MinIO reads patterns into its data folder's name.
  supervisor.start(minio, ["server", "--quiet", "--address", address, "--certs-dir", certs, "s3/data"], {
    MINIO_ROOT_USER: world.s3.accessKey,
    MINIO_ROOT_PASSWORD: world.s3.secretKey,
    MINIO_SITE_REGION: REGION,
    MINIO_UPDATE: "off",
    MINIO_CALLHOME_ENABLE: "off",
    MINIO_BROWSER: "off",
  });
  const version = versionOf(minio, ["--version"]);
  const health = `${url}/minio/health/cluster`;
  await supervisor.until("MinIO", async () => (await httpRequest(health, { ca: world.ca.cert })).status === 200);

  const endpoint = { url, host, port: world.ports.s3, region: REGION, accessStyle: "path", tls: "ca" } as const;
  const bucket = new BucketClient({ endpoint, ca: world.ca.cert, ...world.s3 }, STATE);
  if (!(await bucket.exists())) await bucket.create();
  const backup = {
    accessKey: "croft-backups",
    secretKey: createHmac("sha1", world.s3.secretKey).update("backups").digest("hex"),
  };
  await addKey({ url, region: REGION, ca: world.ca.cert, ...world.s3 }, backup);
  // With a profile, the backend pays no heed to AWS_ACCESS_KEY_ID, which a config may read for another store.
  const profile = `[${STATE}]\naws_access_key_id=${world.s3.accessKey}\naws_secret_access_key=${world.s3.secretKey}\n`;

  return {
    lines: [["S3", `real: MinIO ${await version} at ${url}`]],
    env: {
      CROFT_SANDBOX_S3_URL: url,
      CROFT_SANDBOX_S3_HOST: host,
      CROFT_SANDBOX_S3_PORT: String(world.ports.s3),
      CROFT_SANDBOX_S3_REGION: REGION,
      CROFT_SANDBOX_S3_ACCESS_KEY: world.s3.accessKey,
      CROFT_SANDBOX_S3_SECRET_KEY: world.s3.secretKey,
      CROFT_SANDBOX_S3_CA: world.ca.cert,
      CROFT_SANDBOX_S3_CA_FILE: caFile,
      CROFT_SANDBOX_STATE_URL: `s3://${STATE}?endpoint=${url}&region=${REGION}&s3ForcePathStyle=true&profile=${STATE}`,
      AWS_ACCESS_KEY_ID: world.s3.accessKey,
      AWS_SECRET_ACCESS_KEY: world.s3.secretKey,
      BACKUP_ACCESS_KEY: backup.accessKey,
      BACKUP_SECRET_KEY: backup.secretKey,
      AWS_REGION: REGION,
      AWS_DEFAULT_REGION: REGION,
      AWS_ENDPOINT_URL: url,
      AWS_CA_BUNDLE: caFile,
      AWS_CONFIG_FILE: "/dev/null",
      AWS_SHARED_CREDENTIALS_FILE: writeFile(path.join(dir, "s3", "credentials"), profile),
      AWS_EC2_METADATA_DISABLED: "true",
    },
  };
}
