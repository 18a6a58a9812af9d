// The components of a config's `s3` section.
import type * as pulumi from "@pulumi/pulumi";
import { scopeLabels } from "../core/names";
import type { Placement } from "../core/pulumi/placement";
import { lazy } from "../core/values";
import { ClassReader } from "./access";
import { S3Bucket } from "./bucket";
import { S3Connection } from "./connection";
import { withClasses } from "./kubernetes/secret-classes";
import { declareClassSecret, declareSecretClass } from "./kubernetes/stackable";
import { bucketsOf, referenceOf } from "./references";
import type { S3Section, SecretClassEntry } from "./schema";

export interface DeclaredS3 {
  connections: Record<string, S3Connection>;
  /** Each is declared on first use, as its store may be a service that needs another bucket. */
  buckets: Record<string, () => S3Bucket>;
}

/** Declares the Secrets and SecretClasses of the section's classes, and returns what fills in their values. */
function declareClasses(
  { secretClasses, stackable }: S3Section,
  place: Placement,
  withheld: readonly string[],
): <T extends { namespace?: pulumi.Input<string> }>(entry: T) => T {
  const classes = new Map<string, { entry: SecretClassEntry; reader: ClassReader }>();
  const labels = scopeLabels(place.scope);
  for (const entry of secretClasses) {
    const { name, secretName = name, accessKey, secretKey, sessionToken, ca } = entry;
    const namespace = entry.namespace ?? place.namespace;
    classes.set(place.key(entry), { entry, reader: new ClassReader(place.name(entry), namespace, place.opts) });
    if (namespace === undefined || (accessKey ?? ca) === undefined || withheld.includes(place.key(entry))) continue;
    const secret = { className: name, secretName, namespace, labels, accessKey, secretKey, sessionToken, ca };
    declareClassSecret(`${place.name(entry)}-class-secret`, secret, place.opts);
  }
  for (const className of new Set(stackable ? secretClasses.map(({ name }) => name) : [])) {
    declareSecretClass(`${place.name({ name: className })}-class`, { className, labels }, place.opts);
  }
  return (user) =>
    withClasses(user, (use) => {
      const found = classes.get(place.key({ name: use.name, namespace: user.namespace }));
      if (!found) return undefined;
      const { accessKey, secretKey, sessionToken, ca, secretName } = found.entry;
      if ((accessKey ?? ca) === undefined) return found.reader.values(use, secretName);
      return use.wants === "ca" ? { ca } : { accessKey, secretKey, sessionToken };
    });
}

/** What services mean for the section. */
export interface Stores {
  /** Their connections. */
  stores: Record<string, () => S3Connection>;
  /** Set where hosts are only rendered, so that those stores do not run. */
  unreachable: boolean;
  /** The entries whose keys no pod may get. */
  withheld: Record<"buckets" | "connections" | "classes", readonly string[]>;
}

/** The arguments that leave a store untouched. */
const REFERENCE_ONLY = {
  mode: "reference",
  versioning: undefined,
  expiry: undefined,
  cors: undefined,
  onDelete: undefined,
  generateName: undefined,
} as const;

export function declareS3(section: S3Section, place: Placement, { stores, unreachable, withheld }: Stores): DeclaredS3 {
  const filled = declareClasses(section, place, withheld.classes);
  const forPods = (kind: keyof typeof withheld, key: string): { stackable: boolean; publish?: false } =>
    withheld[kind].includes(key) ? { stackable: false, publish: false } : { stackable: section.stackable };
  const connections: DeclaredS3["connections"] = {};
  const buckets: DeclaredS3["buckets"] = {};
  for (const entry of section.connections) {
    const args = { ...place.args(filled(entry)), ...forPods("connections", place.key(entry)) };
    connections[place.key(entry)] = new S3Connection(place.name(entry), args, place.opts);
  }
  for (const entry of bucketsOf(section)) {
    const reference = entry.connection && referenceOf(entry.connection);
    const args = { protect: place.protect, ...place.args(filled(entry)), ...forPods("buckets", place.key(entry)) };
    const store = reference && Object.hasOwn(stores, reference) ? stores[reference] : undefined;
    buckets[place.key(entry)] = lazy(() => {
      const connection = reference
        ? (store?.() ?? connections[place.key({ ...entry, name: reference })])
        : args.connection;
      const overrides = store && unreachable && REFERENCE_ONLY;
      return new S3Bucket(place.name(entry), { ...args, connection, ...overrides }, place.opts);
    });
  }
  return { connections, buckets };
}
