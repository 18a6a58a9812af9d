// Reads Kubernetes documents into a layer of the config, beneath its base.
import { messageOf } from "../../core/errors";
import { LIMITS } from "../../core/schema/limits";
import { type Budget, LimitError } from "../budget";
import { fromPlain, get, itemsOf, List, Mapping, type Node, textAt, toPlain, without } from "../tree";
import { readDocuments } from "../yaml";
import { type Context, Document, type Findings, type Section } from "./document";
import { readClaim, readClaimConfigMap } from "./rook";
import { classOf, readClassSecret, readS3Bucket, readS3Connection, readSecretClass } from "./s3";
import { SCAN_READERS } from "./scans";
import { isGenerated, readGeneratedSecret } from "./secret";

type Reader = (document: Document, context: Context) => void;

function readerOf(document: Document): Reader | undefined {
  switch (document.kind) {
    case "S3Connection":
      return readS3Connection;
    case "S3Bucket":
      return readS3Bucket;
    case "SecretClass":
      return readSecretClass;
    case "ObjectBucketClaim":
      return readClaim;
    case "ConfigMap":
      return document.get("data", "BUCKET_HOST") && readClaimConfigMap;
    case "Secret":
      return isGenerated(document) ? readGeneratedSecret : classOf(document) ? readClassSecret : undefined;
    default:
      return SCAN_READERS.get(document.kind) ?? (document.get("spec", "s3config") && readProduct);
  }
}

/** A product's resource that describes its bucket itself. */
function readProduct(document: Document, context: Context): void {
  readS3Bucket(document, context, document.get("spec", "s3config"));
  document.skip("Croft does not support this kind. Its s3config is read as a bucket, and the rest is not deployed");
}

/** A document, or the items of a `List` or a JSON array. */
function unwrap(node: Node): Node[] {
  if (node instanceof List) return itemsOf(node).flatMap(unwrap);
  const [kind = "", items] = [textAt(node, "kind"), get(node, "items")];
  if (!kind.endsWith("List") || !(items instanceof List)) return kind === "List" && !items ? [] : [node];
  // The API server leaves the kind out of the items of a typed list, such as a SecretList.
  const itemKind = fromPlain(kind.slice(0, -"List".length), node.at);
  return itemsOf(items).flatMap((item) => {
    if (!(item instanceof Mapping) || kind === "List" || get(item, "kind")) return unwrap(item);
    const typed = without(item, []);
    typed.set("kind", itemKind);
    return [typed];
  });
}

/** Refuses a document that lacks a kind, or a name that Croft needs. */
function isIdentified(document: Document): boolean {
  const { root, kind, name } = document;
  if (!kind) {
    document.refuse(
      root,
      "this is not a Kubernetes document, because it has no kind",
      "add apiVersion and kind, or remove it",
    );
    return false;
  }
  if (name || (!readerOf(document) && !get(root, "name"))) return true;
  const misplaced = "indent name, namespace and annotations under metadata, and the keys under data";
  document.refuse(root, `this ${kind} has no metadata.name`, get(root, "name") ? misplaced : "add one");
  return false;
}

function documentsOf(file: Node, findings: Findings, budget: Budget): Document[] {
  const path = toPlain(file);
  if (typeof path !== "string" || findings.problems.length > LIMITS.mistakes) return [];
  const place = { path: ["manifests"], location: file.at };
  let roots: Node[] | undefined;
  try {
    roots = readDocuments(path, findings.problems, budget)?.flatMap(unwrap);
  } catch (error) {
    if (error instanceof LimitError) throw error;
    findings.problems.push({
      ...place,
      message: messageOf(error),
      fix: "give a file's path relative to this file's folder",
    });
  }
  if (!roots) return [];
  if (roots.length === 0) {
    const message = "this file has no documents, so whatever it held before is no longer deployed";
    findings.notices.push({ ...place, message, fix: "export it again, or take it off the list" });
  }
  budget.spend("documents", roots.length, file.at);
  return roots.map((root) => new Document(root, findings)).filter(isIdentified);
}

/** The layer that the files make, or undefined where there are none. `layers` are the config's own. */
export function readManifests(
  files: Node | undefined,
  layers: readonly Node[],
  findings: Findings,
  budget: Budget,
): Node | undefined {
  const [first] = itemsOf(files);
  if (!first) return undefined;
  const documents = itemsOf(files).flatMap((file) => documentsOf(file, findings, budget));
  const entries: Partial<Record<Section, Node[]>> = {};
  const used = new Set<Document>();
  const keyOf = ({ name, namespace }: Document, kind: string): string => JSON.stringify([kind, namespace, name]);
  const byKey = new Map(documents.toReversed().map((document) => [keyOf(document, document.kind), document]));
  const ownBuckets = layers.flatMap((layer) => itemsOf(get(layer, "s3", "buckets")));
  const context: Context = {
    twin: (document, kind) => byKey.get(keyOf(document, kind)),
    classes: new Set(documents.map(classOf)),
    add: (section, entry) => (entries[section] ??= []).push(entry),
    use: (document) => used.add(document),
    extendedBuckets: new Set(ownBuckets.map((entry) => textAt(entry, "name"))),
  };
  for (const document of documents) {
    if (findings.problems.length > LIMITS.mistakes) return undefined;
    const read = readerOf(document);
    read?.(document, context);
    if (read) used.add(document);
  }
  for (const document of documents.filter((document) => !used.has(document))) {
    const what = ["Secret", "ConfigMap"].includes(document.kind) ? "a plain" : "the kind";
    document.skip(`Croft does not support ${what} ${document.kind}, so this document is not deployed`);
  }
  const { secrets, connections, buckets, secretClasses, ...scans } = entries;
  return fromPlain({ namespace: "default", s3: { connections, buckets, secretClasses }, secrets, scans }, first.at);
}
