// The AWS SDK, as a client that owes nothing to Croft's own.
import { S3 } from "@aws-sdk/client-s3";
import { sign } from "aws4";
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { Agent } from "node:https";
import path from "node:path";
import { promisify } from "node:util";
import { httpRequest } from "../../components/core/http";
import { addKey } from "../../sandbox/world/s3-keys";
import { getObject, secretData } from "./cluster";
import { checkout, sandboxEnv, tempDir } from "./exec";

process.env.AWS_EC2_METADATA_DISABLED = "true";

export interface StoreAccess {
  url: string;
  region: string;
  accessKey: string;
  secretKey: string;
  ca?: string;
}

export const minio: StoreAccess = {
  url: sandboxEnv.CROFT_SANDBOX_S3_URL,
  region: sandboxEnv.CROFT_SANDBOX_S3_REGION,
  accessKey: sandboxEnv.CROFT_SANDBOX_S3_ACCESS_KEY,
  secretKey: sandboxEnv.CROFT_SANDBOX_S3_SECRET_KEY,
  ca: sandboxEnv.CROFT_SANDBOX_S3_CA,
};

export function s3Client({ url, region, accessKey, secretKey, ca }: StoreAccess): S3 {
  return new S3({
    endpoint: url,
    region,
    forcePathStyle: true,
    credentials: { accessKeyId: accessKey, secretAccessKey: secretKey },
    requestChecksumCalculation: "WHEN_REQUIRED",
    responseChecksumValidation: "WHEN_REQUIRED",
    requestHandler: { httpsAgent: new Agent({ ca }), httpAgent: { keepAlive: false } },
  });
}

/** Makes a key in MinIO that opens one bucket, or only the objects in it that start with `prefix`. */
export async function keyFor(bucket: string, prefix = "") {
  const keys = { accessKey: randomBytes(10).toString("hex"), secretKey: randomBytes(20).toString("hex") };
  const allow = (Action: string, resource: string) => ({
    Effect: "Allow",
    Action: [Action],
    Resource: [`arn:aws:s3:::${resource}`],
  });
  const listing = { ...allow("s3:ListBucket", bucket), Condition: { StringLike: { "s3:prefix": [`${prefix}*`] } } };
  const Statement = [allow("s3:*", `${bucket}/${prefix}*`), prefix ? listing : allow("s3:*", bucket)];
  await addKey(minio, keys, { Version: "2012-10-17", Statement });
  return keys;
}

/** Temporary keys from MinIO's STS, with the rights of the root keys. They work only with their session token. */
export async function assumeRole(): Promise<Record<"accessKey" | "secretKey" | "sessionToken", string>> {
  const body = "Action=AssumeRole&Version=2011-06-15&DurationSeconds=3600";
  const { headers } = sign(
    { host: new URL(minio.url).host, method: "POST", path: "/", service: "sts", region: minio.region, body },
    { accessKeyId: minio.accessKey, secretAccessKey: minio.secretKey },
  );
  const answer = await httpRequest(`${minio.url}/`, { method: "POST", headers, ca: minio.ca, body });
  const [status, text] = [answer.status, answer.body.toString()];
  if (status !== 200) throw new Error(`MinIO gave no temporary keys: ${status} ${text}`);
  const field = (tag: string): string => new RegExp(`<${tag}>(.*?)</`).exec(text)?.[1] ?? "";
  return { accessKey: field("AccessKeyId"), secretKey: field("SecretAccessKey"), sessionToken: field("SessionToken") };
}

export async function bucketNames(store: StoreAccess): Promise<string[]> {
  const { Buckets = [] } = await s3Client(store).listBuckets();
  return [...new Set(Buckets.map(({ Name }) => Name ?? ""))];
}

/** The variables that a pod gets from a published ConfigMap and Secret. */
export async function publishedVariables(namespace: string, name: string): Promise<Record<string, string>> {
  const config = await getObject("v1", "ConfigMap", namespace, name);
  return { ...config?.data, ...(await secretData(namespace, name)) };
}

/** Writes and reads an object as a workload would: in a process whose SDK is set up by those variables alone. */
export async function useAsWorkload(namespace: string, name: string, key: string) {
  const variables = await publishedVariables(namespace, name);
  // Where the pod would have the ConfigMap's CA mounted.
  const caFile = path.join(tempDir(), "ca.crt");
  fs.writeFileSync(caFile, variables.BUCKET_CA_CERT ?? "");
  const script = `
    const { S3 } = require("@aws-sdk/client-s3");
    const s3 = new S3({ forcePathStyle: process.env.AWS_S3_FORCE_PATH_STYLE === "true" });
    const object = { Bucket: process.env.BUCKET_NAME, Key: process.argv[1] };
    const outcome = (promise) => promise.catch((error) => error.name);
    (async () => console.log(JSON.stringify({
      wrote: await outcome(s3.putObject({ ...object, Body: "hello" }).then(() => true)),
      read: await outcome(s3.getObject(object).then(({ Body }) => Body.transformToString())),
    })))();`;
  const env = {
    ...variables,
    AWS_EC2_METADATA_DISABLED: "true",
    ...(variables.NODE_EXTRA_CA_CERTS && { NODE_EXTRA_CA_CERTS: caFile }),
  };
  const { stdout } = await promisify(execFile)(process.execPath, ["-e", script, key], { cwd: checkout, env });
  return JSON.parse(stdout) as { wrote: true | string; read: string };
}
