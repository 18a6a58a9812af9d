// S3Connection and S3Bucket documents: as Stackable ships them (under `spec`), and as its ADR 16 drafts them (under `data`).
import { CLASS_LABEL } from "../../s3/kubernetes/stackable-specs";
import { entriesOf, get, Mapping, type Node, Scalar, textAt } from "../tree";
import type { Context, Document } from "./document";

const CONNECTION_KEYS = ["host", "port", "tls", "region", "accessStyle", "credentials", "secretClass"];
const BUCKET_KEYS = ["bucketName", "connection", "s3Connection", "secretClass"];
const CLASS_KEYS = ["accessKey", "secretKey", "sessionToken", "ca.crt"];

/** Follows a choice of one key, and returns that key. */
function choice(document: Document, node: Node | undefined, parent: Node, keys: readonly string[]): string | undefined {
  document.allow(node, keys);
  const given = entriesOf(node).map(([key]) => key);
  if (given.length === 1) return given[0];
  return document.refuse(node ?? parent, `this needs exactly one of: ${keys.join(", ")}`, "keep one of them");
}

function readTls(document: Document, tls: Node | undefined): unknown {
  if (!tls) return "none";
  if (!choice(document, tls, tls, ["verification"])) return undefined;
  const verification = choice(document, get(tls, "verification"), tls, ["none", "server"]);
  if (verification !== "server") return "unverified";
  const server = get(tls, "verification", "server");
  if (!choice(document, server, tls, ["caCert"])) return undefined;
  const source = choice(document, get(server, "caCert"), tls, ["webPki", "secretClass"]);
  return source === "secretClass" ? { secretClass: get(server, "caCert", source) } : "webPki";
}

function readCredentials(document: Document, fields: Node | undefined): object | undefined {
  const credentials = get(fields, "credentials");
  document.allow(credentials, ["secretClass", "scope"]);
  const scope = get(credentials, "scope");
  if (scope) document.notice(scope, "credentials.scope is not used: one Secret serves the whole class");
  const secretClass = get(credentials, "secretClass") ?? get(fields, "secretClass");
  return (secretClass ?? credentials) && { secretClass };
}

function readConnection(document: Document, fields: Node | undefined, extraKeys: readonly string[] = []): object {
  document.allow(fields, [...CONNECTION_KEYS, ...extraKeys]);
  const region = get(fields, "region");
  if (region instanceof Mapping) document.allow(region, ["name"]);
  return {
    host: get(fields, "host"),
    port: get(fields, "port"),
    region: region instanceof Scalar ? region : get(region, "name"),
    // The shipped resource's default. The draft has no such field, and its stores need path style.
    accessStyle: get(fields, "accessStyle") ?? (document.get("data") ? "path" : "virtualHosted"),
    tls: readTls(document, get(fields, "tls")),
    credentials: readCredentials(document, fields),
  };
}

function readChoice(document: Document, fields: Node | undefined): unknown {
  const connection = get(fields, "connection") ?? get(fields, "s3Connection");
  if (!(connection instanceof Mapping)) return connection;
  const form = choice(document, connection, connection, ["inline", "reference"]);
  if (form === "inline") return readConnection(document, get(connection, form));
  const reference = get(connection, "reference");
  if (!(reference instanceof Mapping)) return reference;
  document.allow(reference, ["s3endpoint"]);
  return get(reference, "s3endpoint");
}

function fieldsOf(document: Document): Node | undefined {
  const [spec, data] = [document.get("spec"), document.get("data")];
  if (spec && data) document.refuse(data, "it has both spec and data", "keep one of them");
  return spec ?? data;
}

/** A document describes a bucket that exists, so it is only referred to unless the config says otherwise. */
export function readS3Bucket(
  document: Document,
  context: Context,
  fields: Node | undefined = fieldsOf(document),
): void {
  document.allow(fields, BUCKET_KEYS);
  const bucketName = get(fields, "bucketName");
  if (!bucketName) document.refuse(fields, "it has no bucketName", "add the bucket's name in the store");
  const connection = readChoice(document, fields);
  context.add(
    "buckets",
    document.entry({ bucketName, connection, credentials: readCredentials(document, fields), mode: "reference" }),
  );
}

export function readS3Connection(document: Document, context: Context): void {
  const fields = fieldsOf(document);
  const connection = readConnection(document, fields, ["bucketName"]);
  context.add("connections", document.entry(connection));
  const bucketName = get(fields, "bucketName");
  if (!bucketName) return;
  document.notice(
    bucketName,
    "it is ambiguous, as a connection has no bucketName. It is read as a connection, and as a bucket of the same name on it",
    "move bucketName to an S3Bucket",
  );
  context.add("buckets", document.entry({ bucketName, connection: document.name, mode: "reference" }));
}

export function readSecretClass(document: Document, context: Context): void {
  const backend = document.get("spec", "backend");
  const search = get(backend, "k8sSearch");
  const elsewhere = textAt(search, "searchNamespace", "name");
  if (!search) {
    document.skip("only a class with the k8sSearch backend is supported, so this one is not deployed", backend);
  } else if (elsewhere) {
    document.notice(
      search,
      `it searches the namespace "${elsewhere}", but Croft looks for a class's Secret only in the namespace where the class is used`,
    );
  }
  // A class whose Secret is among the manifests is declared by that Secret.
  if (search && !context.classes.has(document.name)) context.add("secretClasses", document.entry({}));
}

/** The class that a Secret belongs to. */
export function classOf(document: Document): string | undefined {
  return document.kind === "Secret" ? textAt(document.root, "metadata", "labels", CLASS_LABEL) : undefined;
}

export function readClassSecret(document: Document, context: Context): void {
  const values = document.secretValues();
  const [accessKey, secretKey, sessionToken, ca] = CLASS_KEYS.map((key) => values.get(key)?.text);
  const unused = [...values.keys()].filter((key) => !CLASS_KEYS.includes(key));
  if (unused.length > 0) document.notice(undefined, `these keys of a secret class are not used: ${unused.join(", ")}`);
  context.add(
    "secretClasses",
    document.entry({ name: classOf(document), secretName: document.name, accessKey, secretKey, sessionToken, ca }),
  );
}
