// S3 and the API server, each behind a proxy that drops in the middle of an update.
import fs from "node:fs";
import path from "node:path";
import { readKubeconfig } from "../../components/core/kubernetes/kubeconfig";
import {
  changes,
  createNamespace,
  createProject,
  getObject,
  kubectl,
  sandboxEnv,
  secretData,
  uniqueName,
} from "../support";
import { type Proxy, proxyTo } from "../support/proxy";
import { bucketNames, minio, s3Client } from "../support/s3";

/** A cut connection, in the words of the stand-in and of the official Kubernetes plugin. */
const CUT = /ECONNRESET|socket hang up|connection reset by peer/;

const proxies: Proxy[] = [];
afterAll(() => proxies.forEach((proxy) => proxy.close()));

async function behindProxy(url: string): Promise<Proxy> {
  const proxy = await proxyTo(url);
  proxies.push(proxy);
  return proxy;
}

async function bucket() {
  const [proxy, bucketName] = [await behindProxy(minio.url), uniqueName("drop")];
  const { ca, accessKey, secretKey } = minio;
  const connection = { url: proxy.url, tls: { ca }, credentials: { accessKey, secretKey } };
  const args = JSON.stringify({ bucketName, connection, versioning: true, protect: false });
  const project = createProject({ program: `new (require("pulumi-croft").S3Bucket)("files", ${args});` });
  const exists = async () => (await bucketNames(minio)).includes(bucketName);
  async function expectFinished() {
    const [client, Bucket] = [s3Client(minio), bucketName];
    expect((await client.getBucketVersioning({ Bucket })).Status).toBe("Enabled");
    expect((await client.getBucketTagging({ Bucket })).TagSet).toMatchObject([{ Key: "croft/owner" }]);
    expect(project.stateText()).not.toMatch(/unfinished|initErrors/);
  }
  return { proxy, project, exists, expectFinished };
}

test.concurrent("S3 that drops briefly, with the answer to a create or a delete, is tried again", async () => {
  const { proxy, project, exists, expectFinished } = await bucket();
  proxy.cutWhen(exists, 3);
  await project.up();
  expect(proxy.dropped).toBeGreaterThan(2);
  await expectFinished();

  proxy.dropped = 0;
  proxy.cutWhen(async () => !(await exists()), 1);
  await project.destroy();
  expect([proxy.dropped > 0, await exists()]).toEqual([true, false]);
});

test.concurrent("S3 that stays down between a create and its mark is named, and the next up finishes", async () => {
  const { proxy, project, exists, expectFinished } = await bucket();
  proxy.cutWhen(exists);
  const { status, output } = await project.up({ mayFail: true });
  expect(status).not.toBe(0);
  expect(output).toMatch(new RegExp(`Cannot create the bucket "\\S+" at ${proxy.url}: the connection was cut`));
  expect(project.stateText()).not.toContain(minio.secretKey);

  proxy.mend();
  await project.up();
  await expectFinished();
});

test.concurrent("an API server that drops briefly in a read, between two writes, is tried again", async () => {
  const [namespace, { server }] = [await createNamespace(), readKubeconfig(sandboxEnv.KUBECONFIG)];
  const proxy = await behindProxy(server);
  await kubectl(["create", "secret", "generic", "old", "--namespace", namespace, "--from-literal=key=kept"]);
  const project = createProject({
    files: { kubeconfig: fs.readFileSync(sandboxEnv.KUBECONFIG, "utf8").replace(server, proxy.url) },
    program: `
      const { GeneratedSecret } = require("pulumi-croft");
      const first = new GeneratedSecret("first", { namespace: "${namespace}", keys: ["key"] });
      const namespace = first.secretName.apply(() => (require("fs").writeFileSync("halfway", ""), "${namespace}"));
      new GeneratedSecret("old", { namespace, adopt: true, keys: ["key", "more"] });`,
  });
  proxy.cutWhen(() => fs.existsSync(path.join(project.dir, "halfway")), 2);
  await project.up({ env: { KUBECONFIG: path.join(project.dir, "kubeconfig") } });
  expect(proxy.dropped).toBeGreaterThan(1);
  expect(await secretData(namespace, "old")).toEqual({ key: "kept", more: expect.any(String) });
});

test.concurrent(
  "an API server that drops in a write fails the up with its cause, and the next one finishes",
  async () => {
    const [namespace, { server }] = [await createNamespace(), readKubeconfig(sandboxEnv.KUBECONFIG)];
    const proxy = await behindProxy(server);
    const project = createProject({
      files: { kubeconfig: fs.readFileSync(sandboxEnv.KUBECONFIG, "utf8").replace(server, proxy.url) },
      program: `
      const { GeneratedSecret } = require("pulumi-croft");
      const args = { namespace: "${namespace}", keys: ["key"], overlap: "1d", revision: process.env.REVISION };
      exports.key = new GeneratedSecret("cookie", args).value("key");`,
    });
    const up = (env: NodeJS.ProcessEnv, mayFail = false) =>
      project.up({ env: { KUBECONFIG: path.join(project.dir, "kubeconfig"), REVISION: "1", ...env }, mayFail });
    const key = async () => (await secretData(namespace, "cookie"))?.key;

    // The provider does not know that a create whose answer it lost has worked, and refuses what exists.
    proxy.cutWhen(() => getObject("v1", "Secret", namespace, "cookie"));
    expect((await up({}, true)).output).toMatch(
      new RegExp(`cookie(-secret)?" was not successfully created.*(${CUT.source})`),
    );
    proxy.mend();
    const { output } = await up({}, true);
    // An official plugin from before 4.29 takes the object over.
    const minor = /plugin kubernetes is expected to have version .* but has 4\.(\d+)/.exec(output)?.[1] ?? Infinity;
    expect(output.includes("already exists")).toBe(Number(minor) >= 29);
    await up({ PULUMI_K8S_UPSERT_EXISTING_OBJECTS: "true" });
    const first = await key();

    proxy.cutWhen(async () => (await key()) !== first);
    const rotation = await up({ REVISION: "2" }, true);
    expect([rotation.status === 0, rotation.output]).toEqual([false, expect.stringMatching(CUT)]);
    const second = await key();
    proxy.mend();
    expect(changes((await up({ REVISION: "2" })).steps)).toContain("update cookie-content");
    expect(await secretData(namespace, "cookie")).toEqual({ key: second, "key.previous": first });
    expect(await project.outputs()).toEqual({ key: second });
  },
);
