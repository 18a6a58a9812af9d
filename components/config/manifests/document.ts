import type { Problem } from "../../core/errors";
import { LIMITS } from "../../core/schema/limits";
import { unknownKey } from "../../core/schema/suggest";
import { fromBase64, isBase64, toBase64 } from "../../core/text";
import { entriesOf, fromPlain, get, Mapping, type Node, Scalar, textAt } from "../tree";

export interface Findings {
  problems: Problem[];
  /** What Croft leaves unused, or had to interpret. */
  notices: Problem[];
}

/** The lists of a config that manifests add to. */
export type Section =
  "connections" | "buckets" | "secretClasses" | "secrets" | "types" | "parsers" | "hooks" | "rules" | "runs";

/** One Kubernetes document, and ways to report on it. */
export class Document {
  readonly kind: string;
  readonly name: string;
  readonly namespace: string | undefined;

  constructor(
    readonly root: Node,
    private readonly findings: Findings,
  ) {
    this.kind = textAt(root, "kind") ?? "";
    this.name = textAt(root, "metadata", "name") ?? "";
    this.namespace = textAt(root, "metadata", "namespace");
  }

  get(...keys: readonly string[]): Node | undefined {
    return get(this.root, ...keys);
  }

  refuse(node: Node | undefined, message: string, fix: string): undefined {
    this.findings.problems.push(this.#about(node, message, fix));
    return undefined;
  }

  notice(node: Node | undefined, message: string, fix?: string): void {
    this.findings.notices.push(this.#about(node, message, fix));
  }

  /** Warns that Croft leaves this document, or a part of it, to the user. */
  skip(message: string, node?: Node): void {
    this.notice(node, message, "apply it with kubectl");
  }

  /** Refuses the keys of a map that are not among `known`. */
  allow(node: Node | undefined, known: readonly string[]): void {
    if (node && !(node instanceof Mapping))
      return this.refuse(node, "this must be a map", `give it one of: ${known.join(", ")}`);
    const unknown = entriesOf(node).filter(([key]) => !known.includes(key));
    for (const [key] of unknown.slice(0, LIMITS.mistakes + 1)) {
      const { message, fix } = unknownKey([], key, known);
      this.findings.problems.push({ ...this.#about(node, message, fix), location: node?.keys.get(key) });
    }
  }

  /** A config entry by this document's name. Nodes among the fields keep their places in the manifest. */
  entry(fields: object): Node {
    return fromPlain(
      { name: this.get("metadata", "name"), namespace: this.get("metadata", "namespace"), ...fields },
      this.root.at,
    );
  }

  /** Labels or annotations, less those that `skip` matches. */
  metadata(section: "labels" | "annotations", skip: RegExp): Record<string, Node> | undefined {
    const kept = entriesOf(this.get("metadata", section)).filter(([key]) => !skip.test(key));
    return kept.length > 0 ? Object.fromEntries(kept) : undefined;
  }

  /** A Secret's values. `text` is there unless the value is binary. */
  secretValues(): Map<string, { text?: Node; base64: Node }> {
    const values = new Map<string, { text?: Node; base64: Node }>();
    for (const [key, node] of entriesOf(this.get("data"))) {
      const base64 = node instanceof Scalar ? node.typed.replace(/\s/g, "") : "!";
      if (!isBase64(base64)) {
        this.refuse(node, `the value of "${key}" is not base64`, "encode it, or move it to stringData");
        continue;
      }
      const text = fromBase64(base64);
      const isText = Buffer.from(text).equals(Buffer.from(base64, "base64"));
      values.set(key, { text: isText ? fromPlain(text, node.at) : undefined, base64: fromPlain(base64, node.at) });
    }
    for (const [key, node] of entriesOf(this.get("stringData"))) {
      values.set(key, { text: node, base64: fromPlain(toBase64(textAt(node) ?? ""), node.at) });
    }
    return values;
  }

  #about(node: Node | undefined, message: string, fix?: string): Problem {
    const subject = this.kind && this.name ? `${this.kind} "${this.name}": ` : "";
    return { path: [], location: (node ?? this.root).at, message: subject + message, fix };
  }
}

/** What a reader of one kind of document is given. */
export interface Context {
  /** The document of that kind with this one's name and namespace. */
  twin(document: Document, kind: string): Document | undefined;
  /** The secret classes that Secrets among the documents belong to. */
  classes: ReadonlySet<string | undefined>;
  add(section: Section, entry: Node): void;
  /** Marks a document as read along with another. */
  use(document: Document): void;
  /** The names of the config's own buckets. Each extends a manifest's bucket of that name. */
  extendedBuckets: ReadonlySet<string | undefined>;
}
