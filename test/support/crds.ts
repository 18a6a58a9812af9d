// Checks objects against other projects' real CRDs. Each is installed under a group of its own, so that it does not
// displace the sandbox's permissive one under the tests that run beside this.
import fs from "node:fs";
import { parseAllDocuments } from "yaml";
import { applyObject, kube, type KubeObject } from "./cluster";
import { eventually } from "./exec";
import { sample } from "./files";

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

async function install(kind: string, version: string): Promise<void> {
  const documents = parseAllDocuments(fs.readFileSync(sample("crds", FILES[kind]), "utf8"));
  const { spec } = documents.map((document) => document.toJS()).find((crd) => crd?.spec.names.kind === kind);
  const group = `real.${spec.group}`;
  const versions = spec.versions.filter(({ name }) => name === version).map((served) => ({ ...served, storage: true }));
  await applyObject({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${spec.names.plural}.${group}` },
    spec: { group, scope: spec.scope, names: { kind, plural: spec.names.plural }, versions },
  });
  await eventually(() => kube().resourceOf({ apiVersion: `${group}/${version}`, kind }));
}

const installed = new Map<string, Promise<void>>();

/** Rejects unless the API server accepts the object under its real CRD, with strict field validation. */
export async function validateStrictly({ apiVersion, kind, metadata, spec }: KubeObject): Promise<void> {
  if (!installed.has(kind)) installed.set(kind, install(kind, apiVersion.split("/")[1]));
  await installed.get(kind);
  const body = {
    apiVersion: `real.${apiVersion}`,
    kind,
    metadata: { name: metadata.name, namespace: metadata.namespace },
    spec,
  };
  await kube().call("POST", body, { body, query: { fieldValidation: "Strict", dryRun: "All" } });
}
