// Checks objects against other projects' CRDs. Each is installed under a group of its own, so that it does not
// displace the sandbox's permissive one under the tests that run beside this.
import fs from "node:fs";
import { parseAllDocuments } from "yaml";
import { crdOf } from "../fixtures/crds";
import { applyObject, kube, type KubeObject } from "./cluster";
import { eventually } from "./exec";
import { sample, testWithSamples } from "./samples";

const FILES: Record<string, string> = {
  S3Connection: "S3Connection.yaml",
  S3Bucket: "S3Bucket.yaml",
  SecretClass: "secret-operator-crds.yaml",
  ObjectBucketClaim: "ObjectBucketClaim.yaml",
  Scan: "execution.securecodebox.io_scans.yaml",
  ScheduledScan: "execution.securecodebox.io_scheduledscans.yaml",
  ScanType: "execution.securecodebox.io_scantypes.yaml",
  ParseDefinition: "execution.securecodebox.io_parsedefinitions.yaml",
  ScanCompletionHook: "execution.securecodebox.io_scancompletionhooks.yaml",
  CascadingRule: "cascading.securecodebox.io_cascadingrules.yaml",
};

const SOURCES = {
  fixture: crdOf,
  real(kind: string) {
    const documents = parseAllDocuments(fs.readFileSync(sample("crds", FILES[kind]), "utf8"));
    return documents.map((document) => document.toJS()).find((crd) => crd?.spec.names.kind === kind).spec;
  },
};
type Source = keyof typeof SOURCES;

async function install(source: Source, apiVersion: string, kind: string): Promise<void> {
  const [group, version] = apiVersion.split("/");
  const { scope, names, versions } = SOURCES[source](kind, version);
  const stored = versions.filter(({ name }) => name === version).map((served) => ({ ...served, storage: true }));
  await applyObject({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${names.plural}.${group}` },
    spec: { group, scope, names: { kind, plural: names.plural }, versions: stored },
  });
  await eventually(() => kube().resourceOf({ apiVersion, kind }));
}

async function acceptStrictly(source: Source, objects: KubeObject[]): Promise<void> {
  expect(objects).not.toEqual([]);
  const installed = new Set<string>();
  for (const { apiVersion: given, kind, metadata, spec } of objects) {
    const apiVersion = `${source}.${given}`;
    if (!installed.has(kind)) await install(source, apiVersion, kind);
    installed.add(kind);
    const body = { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace }, spec };
    const query = { fieldValidation: "Strict", dryRun: "All" };
    await kube().call("POST", body, { body, query });
    const odd = { ...body, spec: { ...spec, extra: 1 } };
    await expect(kube().call("POST", odd, { body: odd, query })).rejects.toThrow(/unknown field/);
  }
}

/** Declares the tests that the API server accepts the objects, and no unknown field in them, under strict CRDs. */
export function testAgainstCrds(project: string, objects: () => KubeObject[] | Promise<KubeObject[]>): void {
  test(`strict CRDs of ${project}'s kinds accept what is emitted`, async () =>
    acceptStrictly("fixture", await objects()));
  testWithSamples(`${project}'s real CRDs accept it`, async () => acceptStrictly("real", await objects()));
}
