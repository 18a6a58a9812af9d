// The S3 calls that manage one bucket.
import { CroftError } from "../../core/errors";
import { digest } from "../../core/names";
import { compact } from "../../core/values";
import type { CorsRule } from "../cors";
import type { LifecycleRule } from "../references";
import { parseXml, type ReachedStore, type Request, S3Error, send } from "./http";
import { doubting, Lag } from "./lag";
import { fromXml, markerRules, toXml, type XmlRule } from "./lifecycle";
import { DEFAULT_REGION } from "./region";

/** The owner's mark is a tag, or this object where the store has no bucket tags. */
const MARK_OBJECT = ".croft-owner";
const MARK_TAG = "croft/owner";

type ObjectVersion = { Key: string; VersionId?: string };

type Xml = string | number | undefined | readonly Xml[] | { readonly [tag: string]: Xml };

function element(tag: string, content: Xml): string {
  if (content === undefined) return "";
  if (Array.isArray(content)) return content.map((item: Xml) => element(tag, item)).join("");
  const inner =
    typeof content === "object"
      ? Object.entries(content)
          .map(([child, value]) => element(child, value))
          .join("")
      : String(content).replace(/[<>&\r\n\t]/g, (char) => `&#${char.charCodeAt(0)};`);
  return `<${tag}>${inner}</${tag}>`;
}

const document = (tag: string, content: Xml): string =>
  element(tag, content).replace(">", ' xmlns="http://s3.amazonaws.com/doc/2006-03-01/">');

/** A tag's value allows few characters and 256 of them, so anything else is given as a digest. */
export const markOf = (owner: string): string => (/^[\w./-]{1,200}$/.test(owner) ? owner : digest(owner));

type Parts = Pick<Request, "key" | "query" | "body">;

/** Serves one step, whose waits share a time limit. All calls but `exists`, `found` and `create` expect the bucket to exist. */
export class BucketClient {
  readonly lag: Lag;

  constructor(
    readonly store: ReachedStore,
    readonly bucket: string,
  ) {
    this.lag = new Lag(store.endpoint.url, bucket);
  }

  #sendOnce(method: Request["method"], purpose: string, rest: Parts = {}): Promise<string> {
    const { store, bucket } = this;
    return send(store, { method, bucket, purpose: `${purpose} the bucket "${bucket}"`, ...rest });
  }

  #send(method: Request["method"], purpose: string, rest?: Parts): Promise<string> {
    return this.lag.request(() => this.#sendOnce(method, purpose, rest));
  }

  /** Undefined where the store has no such thing, or lacks the feature. */
  async #find(purpose: string, rest: Pick<Request, "key" | "query">): Promise<string | undefined> {
    try {
      return await this.#send("GET", purpose, rest);
    } catch (error) {
      if (error instanceof S3Error && (error.status === 404 || error.unsupported)) return undefined;
      throw error;
    }
  }

  /** Only the store's own word counts as absence: a 404 from a proxy must not make Croft forget a bucket. */
  async exists(): Promise<boolean> {
    try {
      const answer = await this.#sendOnce("GET", "reach", { query: { "list-type": "2", "max-keys": "1" } });
      if (answer.includes("<ListBucketResult")) return true;
      throw new CroftError(`${this.store.endpoint.url} did not answer as an S3 store. Check its port and accessStyle.`);
    } catch (error) {
      if (error instanceof S3Error && error.code === "NoSuchBucket") return false;
      throw error;
    }
  }

  /** Whether a bucket that should exist does. One denial is not enough, as it may come from a server that lags. */
  found(): Promise<boolean> {
    return doubting(() => this.exists(), Boolean);
  }

  /** Waits until the bucket answers steadily. */
  appears(): Promise<void> {
    return this.lag.settle(() => this.exists());
  }

  async create(): Promise<void> {
    const { region } = this.store.endpoint;
    const body = region === DEFAULT_REGION ? "" : document("CreateBucketConfiguration", { LocationConstraint: region });
    await this.#sendOnce("PUT", "create", { body });
  }

  async #tags(): Promise<{ Key: string; Value: string }[]> {
    const text = await this.#find("read the tags of", { query: { tagging: "" } });
    return parseXml<{ TagSet: { Tag?: { Key: string; Value: string }[] } }>(text ?? "").TagSet?.Tag ?? [];
  }

  async #markTag(): Promise<string | undefined> {
    return (await this.#tags()).find(({ Key }) => Key === MARK_TAG)?.Value;
  }

  async mark(): Promise<string | undefined> {
    return (await this.#markTag()) ?? (await this.#find("read the owner of", { key: MARK_OBJECT }));
  }

  /**
   * A bucket is made first and marked second, so one that is empty and has no owner was caught between the two. This
   * gives such a one the mark, and returns whether the bucket then bears it.
   */
  async markIfUnused(mark: string): Promise<boolean> {
    const page = await this.#page();
    const present = await (page.length === 0 ? this.#markTag() : this.mark());
    if (present !== undefined || page.some(({ Key }) => Key !== MARK_OBJECT)) return present === mark;
    await this.setMark(mark);
    return true;
  }

  async setMark(mark: string): Promise<void> {
    const tags = await this.#tags();
    const others = tags.filter(({ Key }) => Key !== MARK_TAG);
    const body = document("Tagging", { TagSet: { Tag: [...others, { Key: MARK_TAG, Value: mark }] } });
    try {
      await this.#send("PUT", "tag", { query: { tagging: "" }, body });
    } catch (error) {
      if (!(error instanceof S3Error && (error.unsupported || error.status === 403))) throw error;
      return void (await this.#send("PUT", "mark", { key: MARK_OBJECT, body: mark }));
    }
    // While the former owner's mark shows, that stack could still delete the bucket.
    if (others.length < tags.length)
      await this.lag.settle(async () => (await this.#markTag()) === mark, "the new owner");
  }

  async versioning(): Promise<boolean> {
    const text = await this.#find("read the versioning of", { query: { versioning: "" } });
    return parseXml<{ Status: string }>(text ?? "").Status === "Enabled";
  }

  async setVersioning(enabled: boolean): Promise<void> {
    const body = document("VersioningConfiguration", { Status: enabled ? "Enabled" : "Suspended" });
    await this.#send("PUT", "set the versioning of", { query: { versioning: "" }, body });
  }

  async lifecycle(): Promise<{ rules: LifecycleRule[]; ids: string[] }> {
    const text = await this.#find("read the expiry rules of", { query: { lifecycle: "" } });
    const { Rule = [] } = parseXml<{ Rule: XmlRule[] }>(text ?? "");
    return { rules: fromXml(Rule), ids: Rule.map(({ ID = "" }) => ID) };
  }

  /** Each rule's id starts with `write`. */
  async setRules(rules: readonly LifecycleRule[], write: string): Promise<void> {
    const query = { lifecycle: "" };
    if (rules.length === 0) return void (await this.#send("DELETE", "remove the expiry rules of", { query }));
    const put = (stored: XmlRule[]): Promise<string> => {
      const Rule = stored.map((rule, index) => ({ ID: `${write}-${index}`, ...rule }));
      const body = document("LifecycleConfiguration", { Rule });
      return this.#send("PUT", "set the expiry rules of", { query, body });
    };
    await put(rules.map(toXml)).catch((error: unknown) => {
      // Backblaze B2 refuses an expiry without such a rule beside it. Other stores need none, and not all know it.
      if (!(error instanceof S3Error && error.message.includes("ExpiredObjectDeleteMarker"))) throw error;
      return put([...rules.map(toXml), ...markerRules(rules)]);
    });
  }

  async cors(): Promise<CorsRule[]> {
    const text = await this.#find("read the CORS rules of", { query: { cors: "" } });
    const { CORSRule = [] } = parseXml<{ CORSRule: Partial<CorsRule>[] }>(text ?? "");
    return CORSRule.map(
      ({ AllowedOrigin = [], AllowedMethod = [], AllowedHeader = [], ExposeHeader = [], MaxAgeSeconds }) =>
        compact({ AllowedOrigin, AllowedMethod, AllowedHeader, ExposeHeader, MaxAgeSeconds }),
    );
  }

  async setCors(CORSRule: readonly CorsRule[]): Promise<void> {
    const query = { cors: "" };
    if (CORSRule.length === 0) await this.#send("DELETE", "remove the CORS rules of", { query });
    else await this.#send("PUT", "set the CORS rules of", { query, body: document("CORSConfiguration", { CORSRule }) });
  }

  /** The first page of objects, old versions and delete markers. */
  async #page(): Promise<ObjectVersion[]> {
    // XML cannot carry every character of a key.
    const encoded = { "encoding-type": "url" };
    const text =
      (await this.#find("list", { query: { versions: "", ...encoded } })) ??
      (await this.#send("GET", "list", { query: { "list-type": "2", ...encoded } }));
    const listing = parseXml<Record<string, ObjectVersion[]>>(text);
    const { Version = [], DeleteMarker = [], Contents = [], EncodingType } = listing;
    const decode = (key: string): string => (EncodingType ? decodeURIComponent(key.replaceAll("+", " ")) : key);
    return [...Version, ...DeleteMarker, ...Contents].map(({ Key, VersionId }) => ({ Key: decode(Key), VersionId }));
  }

  async holdsObjects(): Promise<boolean> {
    return (await this.#page()).some(({ Key }) => Key !== MARK_OBJECT);
  }

  /** Deletes the bucket. Of its content, only Croft's mark goes with it, unless `objectsToo`. */
  async delete(objectsToo: boolean): Promise<void> {
    for (let last = ""; ;) {
      const page = (await this.#page()).filter(({ Key }) => objectsToo || Key === MARK_OBJECT);
      if (page.length === 0) break;
      const body = document("Delete", { Quiet: "true", Object: page });
      const answer = await this.#send("POST", "empty", { query: { delete: "" }, body });
      const [failure] = parseXml<{ Error: { Code: string; Message: string }[] }>(answer).Error ?? [];
      if (failure || body === last) {
        throw new CroftError(
          `Cannot empty the bucket "${this.bucket}": ${failure?.Message ?? "its objects were not deleted"}.`,
        );
      }
      last = body;
    }
    await this.#send("DELETE", "delete");
    // Garage deletes only the key's own name for a bucket that has a global one too.
    if (!(await this.exists())) return;
    await this.#sendOnce("DELETE", "delete").catch((error: unknown) => {
      if (!(error instanceof S3Error && error.code === "NoSuchBucket")) throw error;
    });
  }
}
