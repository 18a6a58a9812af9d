// A Deployment that uses buckets, through changes to their keys and connection.
import { changes, createNamespace, createProject, getObject, type RunResult, secretData } from "../support";
import { minio, publishedVariables } from "../support/s3";

const project = createProject({
  program: `
    const k8s = require("@pulumi/kubernetes");
    const pulumi = require("@pulumi/pulumi");
    const { S3Bucket, S3Connection, ScanCompletionHook } = require("pulumi-croft");
    const { namespace, connection, labels, upgraded } = JSON.parse(process.env.SETTINGS);
    const reference = { namespace, labels, mode: "reference", bucketName: "theirs" };

    const main = new S3Connection("main", { namespace, labels, stackable: true, ...connection });
    const uploads = new S3Bucket("uploads", { ...reference, connection: main });
    const hook = new ScanCompletionHook("chat", { namespace, image: "chat:1", env: { KEY: connection.credentials.secretKey } });
    const parts = [uploads.workload(), main.workload({ prefix: "MAIN_" })];

    if (upgraded) new S3Bucket("old", { ...reference, connection });
    else {
      // The objects as a stack has them that was deployed while each held its own data.
      const parent = new pulumi.ComponentResource("croft:index:S3Bucket", "old");
      const metadata = {
        name: "old-bucket",
        namespace,
        labels: { "croft/cloud": pulumi.getProject(), "croft/environment": pulumi.getStack() },
        annotations: { "pulumi.com/patchFieldManager": "pulumi-croft-object" },
      };
      new k8s.core.v1.ConfigMap("old-config", { metadata, data: { AWS_REGION: "one", BUCKET_CA_CERT: connection.tls.ca } }, { parent });
      new k8s.core.v1.Secret("old-keys", { metadata, stringData: { AWS_SECRET_ACCESS_KEY: "hush-1", STALE: "hush" } }, { parent });
    }

    const app = { app: "app" };
    const envFrom = pulumi
      .all([...parts.map((part) => part.envFrom), { secretRef: { name: hook.nodes.env.metadata.name } }])
      .apply((sources) => sources.flat());
    new k8s.apps.v1.Deployment("app", {
      metadata: { name: "app", namespace, annotations: { "pulumi.com/skipAwait": "true" } },
      spec: {
        selector: { matchLabels: app },
        template: {
          metadata: { labels: app, annotations: Object.assign({}, ...parts.map((part) => part.annotations)) },
          spec: { containers: [{ name: "app", image: "app:1", envFrom }] },
        },
      },
    });`,
});

const OBJECTS = [
  ...["uploads-bucket", "main-connection", "old-bucket"].flatMap((name) => [`Secret/${name}`, `ConfigMap/${name}`]),
  "Secret/main-connection-class-keys",
  "Secret/chat-scancompletionhook-env",
];

let namespace: string;
let before: Awaited<ReturnType<typeof look>>;

function settings({ key = "hush-2", region = "one", ca = minio.ca, labels = {}, upgraded = true }) {
  const credentials = { accessKey: "a", secretKey: key };
  const connection = { host: "s3.acme.example", region, tls: ca ? { ca } : "webPki", credentials };
  return { env: { SETTINGS: JSON.stringify({ namespace, connection, labels, upgraded }) } };
}

async function look() {
  const { metadata, spec } = await getObject("apps/v1", "Deployment", namespace, "app");
  const uids = { app: metadata.uid };
  for (const id of OBJECTS) {
    const [kind, name] = id.split("/");
    uids[id] = (await getObject("v1", kind, namespace, name)).metadata.uid;
  }
  return { uids, checksums: Object.values(spec.template.metadata.annotations) };
}

/** Every object has kept its uid, and the pod template has new checksums, which makes the Deployment roll. */
async function expectRolled({ steps, output }: RunResult): Promise<void> {
  const after = await look();
  expect(after.uids).toEqual(before.uids);
  expect(changes(steps).filter((step) => step.startsWith("replace"))).toEqual([]);
  expect(after.checksums.map((checksum) => before.checksums.includes(checksum))).toEqual([false, false]);
  for (const form of ["hush", btoa("hush-1"), btoa("hush-2")]) expect(output + project.stateText()).not.toContain(form);
  before = after;
}

beforeAll(async () => {
  namespace = await createNamespace();
  await project.up(settings({ key: "hush-1", upgraded: false }));
  before = await look();
});

test("a new key reaches every Secret in place, and the Deployment keeps its uid and rolls", async () => {
  const preview = await project.preview(settings({}));
  await expectRolled(await project.up(settings({})));
  expect(changes(preview.steps)).toContain("update app");
  expect(changes(preview.steps).filter((step) => step.startsWith("replace"))).toEqual([]);
  for (const name of ["uploads-bucket", "main-connection", "old-bucket"])
    expect(await secretData(namespace, name)).toEqual({ AWS_ACCESS_KEY_ID: "a", AWS_SECRET_ACCESS_KEY: "hush-2" });
  expect(await secretData(namespace, "main-connection-class-keys")).toEqual({ accessKey: "a", secretKey: "hush-2" });
  expect(await secretData(namespace, "chat-scancompletionhook-env")).toEqual({ KEY: "hush-2" });
});

test("so does a new region, and the variables of a CA that is no longer given go", async () => {
  const next = settings({ region: "two", ca: "", labels: { team: "shop" } });
  await expectRolled(await project.up(next));
  for (const name of ["uploads-bucket", "main-connection", "old-bucket"]) {
    const variables = await publishedVariables(namespace, name);
    expect(variables).toMatchObject({ AWS_REGION: "two", AWS_SECRET_ACCESS_KEY: "hush-2" });
    expect(Object.keys(variables).filter((key) => key.includes("_CA_"))).toEqual([]);
    expect((await getObject("v1", "Secret", namespace, name)).metadata.labels.team).toBe("shop");
  }
  await project.refresh(next);
  expect(changes((await project.preview(next)).steps)).toEqual([]);
});
