// Temporary keys from MinIO's STS, in what a host gets. The components run under mocks, and the host's tools for real.
import * as pulumi from "@pulumi/pulumi";
import fs from "node:fs";
import path from "node:path";
import { Platform, type PlatformArgs } from "../../components/platform";
import { S3Bucket } from "../../components/s3/bucket";
import { S3Connection } from "../../components/s3/connection";
import { Bucket } from "../../components/scans/results";
import { DockerService } from "../../components/services/docker/service";
import { exec, findPrograms, tempDir, uniqueName } from "../support";
import { load } from "../support/files";
import { assumeRole, minio, s3Client } from "../support/s3";

const bucketName = uniqueName("temporary");
const store = { url: minio.url, tls: { ca: minio.ca } };
let credentials: Awaited<ReturnType<typeof assumeRole>>;
let releases: Record<string, Record<string, { content: string }>>;
let warn: jest.SpyInstance;

const reveal = (_: string, value: { value?: unknown } | null) =>
  value && typeof value === "object" && pulumi.runtime.specialSigKey in value ? value.value : value;

beforeAll(async () => {
  credentials = await assumeRole();
  await s3Client(minio).createBucket({ Bucket: bucketName });
  warn = jest.spyOn(require("@pulumi/pulumi/log"), "warn").mockResolvedValue(undefined);
});

beforeEach(async () => {
  releases = {};
  const filled = {
    ...{ publicKeyOpenssh: "public", privateKeyOpenssh: "private", linuxDevice: "/dev/x", ipAddress: "::" },
    ...{ result: "text", privateKeyPem: "key", privateKeyPemPkcs8: "key", certPem: "certificate" },
  };
  const data = { accessKey: btoa("lasting"), secretKey: btoa("lasting-secret") };
  const newResource = ({ type, name, inputs, id }: pulumi.runtime.MockResourceArgs) => {
    if (type.endsWith(":HostRelease")) releases[name] = JSON.parse(JSON.stringify(inputs), reveal).files;
    return { id: "1", state: { ...inputs, ...filled, ...(id && { data }) } };
  };
  await pulumi.runtime.setMocks({ newResource, call: ({ inputs }) => inputs }, "acme", "prod");
});
afterEach(() => pulumi.runtime.waitForRPCs());

async function filesOf(service: DockerService): Promise<(typeof releases)[string]> {
  await new Promise((done) => service.nodes.hosts[0].release.urn.apply(done));
  return releases[`${service.componentName}-0-release`];
}

test.each(["the bucket's", "a service's own"])(
  "hosts back up with %s temporary keys, after a warning",
  async (whose) => {
    const own = whose !== "the bucket's";
    const backup = own ? { credentials } : {};
    const connection = { ...store, credentials: own ? { accessKey: "other", secretKey: "other-secret" } : credentials };
    const name = uniqueName("c");
    const config = {
      ...{ name, providers: [{ type: "backup_s3", bucket: "safe" }] },
      services: [
        { type: "docker", name: "web", image: "web:1", backup },
        { type: "postgresql", name: "db", backup },
      ],
      s3: { buckets: [{ name: "safe", bucketName, connection, mode: "reference" }] },
    };
    const { services } = new Platform("p", load(JSON.stringify(config), { environment: "prod" }) as PlatformArgs);
    const [web, db] = await Promise.all([services.web, services.db].map((it) => filesOf(it as DockerService)));
    expect(db["/etc/pgbackrest/pgbackrest.conf"].content).toContain(`repo1-s3-token=${credentials.sessionToken}\n`);
    expect(warn).toHaveBeenCalledWith(expect.stringContaining('"p-web" backs up with temporary keys'));

    const root = tempDir();
    for (const [file, { content }] of Object.entries(web)) {
      fs.mkdirSync(path.dirname(root + file), { recursive: true });
      fs.writeFileSync(root + file, content);
    }
    const { restic } = findPrograms({ restic: "restic=0.18" });
    // With that URI set, restic would ask there and not at a cloud's metadata address.
    const env = { ROOT: root, AWS_CONTAINER_CREDENTIALS_FULL_URI: "http://127.0.0.1:1", TOOLS: path.dirname(restic) };
    const engine = "/usr/local/lib/croft/backup/engine.sh";
    const onHost = (script: string) =>
      exec(["bash", "-euc", `PATH=$TOOLS:$PATH; source "$ROOT${engine}"; ${script}`], {
        env,
      });
    const { stdout } = await onHost('KEY=any; tool s3 init --no-cache >/dev/null; look_at s3; echo "$found"');
    expect(stdout).toBe("<Contents>\n");
    await expect(onHost("unset S3_SESSION_TOKEN; look_at s3")).rejects.toThrow("InvalidTokenId");
  },
);

test("a linked container gets variables that open the bucket, and no token where its keys have none", async () => {
  const reference = { bucketName, mode: "reference" } as const;
  const temporary = new S3Bucket("temporary", { ...reference, connection: { ...store, credentials } });
  const connection = { ...store, credentials: { secretClass: "keys" } };
  const lasting = new S3Bucket("lasting", { ...reference, namespace: "apps", connection });
  const files = await filesOf(
    new DockerService("web", { image: "web:1", links: [temporary, { to: lasting, plain: false }] }),
  );
  const { Env } = JSON.parse(files["/etc/croft/container.json"].content) as { Env: string[] };
  const env = Object.fromEntries(Env.map((pair) => pair.split(/=(.*)/s, 2)));
  expect(Object.keys(env).filter((name) => name.includes("TOKEN"))).toEqual([
    "AWS_SESSION_TOKEN",
    "TEMPORARY_AWS_SESSION_TOKEN",
  ]);
  expect(env.LASTING_AWS_ACCESS_KEY_ID).toBe("lasting");
  // This is how a scan's pods and `croft scan` reach their results.
  const bucket = Bucket.from(env, bucketName, minio.ca);
  await bucket.put("a.txt", "hello");
  expect(String(await bucket.get("a.txt"))).toBe("hello");
});

test("Stackable is refused a token, but Croft's own calls may have one", () => {
  const args = { ...store, namespace: "apps", stackable: true };
  expect(() => new S3Connection("main", { ...args, credentials })).toThrow(
    "sessionToken: cannot be passed to Stackable",
  );
  new S3Connection("managed", { ...args, management: { credentials } });
});
