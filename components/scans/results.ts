// A scan's results in its bucket. Under its prefix:
//
//   runs/<start>_<run>.json          the run's record
//   <run>/plan.json                  the plan that it began with
//   <run>/<scan>/raw, findings.json  of the first scan, whose id is the run's, and of each other one
//   <run>/<scan>/contacts.json       for nuclei: which addresses answered
import { CroftError } from "../core/errors";
import { LIMITS } from "../core/schema/limits";
import { mapValues } from "../core/values";
import { parseXml, S3Error, send, sendBytes, type Store } from "../s3/api/http";
import { DEFAULT_REGION } from "../s3/api/region";
import { resolveEndpoint } from "../s3/references";
import { CA_KEY, KEY_NAMES } from "../s3/variables";
import type { Finding, Plan, RunRecord } from "./model";
import { FINDINGS, RAW } from "./native/jobs";
import { migrate } from "./reports/migrate";

export class Bucket {
  constructor(
    private readonly store: Store,
    private readonly name: string,
  ) {}

  /** The bucket that an `S3Bucket`'s variables describe, or those of AWS's tools. */
  static from(
    env: NodeJS.ProcessEnv,
    name: string = env.BUCKET_NAME ?? "",
    ca: string | undefined = env[CA_KEY],
  ): Bucket {
    const region = env.AWS_REGION || undefined;
    const url = env.AWS_ENDPOINT_URL || `https://s3.${region ?? DEFAULT_REGION}.amazonaws.com`;
    const accessStyle = env.AWS_S3_FORCE_PATH_STYLE === "false" ? "virtualHosted" : "path";
    const check = env.BUCKET_TLS === "unverified" ? "unverified" : ca ? { ca } : "webPki";
    const endpoint = resolveEndpoint({ url, region, accessStyle }, url.startsWith("http:") ? "none" : check);
    return new Bucket({ endpoint, ca, ...mapValues(KEY_NAMES, (variable) => env[variable]) }, name);
  }

  /** Undefined where there is no such object. */
  async get(key: string): Promise<Buffer | undefined> {
    const maxBytes = LIMITS.scanResultBytes;
    try {
      return await sendBytes(this.store, { method: "GET", bucket: this.name, key, maxBytes, purpose: `read ${key}` });
    } catch (error) {
      if (error instanceof S3Error && error.code === "NoSuchKey") return undefined;
      throw error;
    }
  }

  async put(key: string, body: Buffer | string): Promise<void> {
    await send(this.store, { method: "PUT", bucket: this.name, key, body, purpose: `write ${key}` });
  }

  async keys(prefix: string): Promise<string[]> {
    const keys: string[] = [];
    for (let token: string | undefined; ;) {
      const query = { "list-type": "2", prefix, "continuation-token": token };
      const text = await send(this.store, { method: "GET", bucket: this.name, query, purpose: `list ${prefix}` });
      const page = parseXml<{ Contents: { Key: string }[]; NextContinuationToken: string }>(text);
      keys.push(...(page.Contents ?? []).map(({ Key }) => Key));
      if (!(token = page.NextContinuationToken)) return keys;
    }
  }
}

export interface RunName {
  id: string;
  startedAt: string;
}

export class Results {
  constructor(
    readonly bucket: Bucket,
    readonly prefix: string,
  ) {}

  async json<T>(key: string): Promise<T | undefined> {
    const bytes = await this.bucket.get(this.prefix + key);
    try {
      return bytes && (JSON.parse(bytes.toString()) as T);
    } catch {
      throw new CroftError(`${this.prefix}${key} in the bucket is not JSON.`);
    }
  }

  #keyOf = ({ id, startedAt }: RunName): string => `runs/${startedAt.replace(/[-:]/g, "")}_${id}.json`;

  /** The newest first. */
  async runs(): Promise<RunName[]> {
    const keys = (await this.bucket.keys(`${this.prefix}runs/`)).sort().reverse();
    return keys.flatMap((key) => {
      const [, startedAt, id] = /\/runs\/(\w+)_([\w-]+)\.json$/.exec(key) ?? [];
      return startedAt && id ? [{ id, startedAt }] : [];
    });
  }

  async read(run: RunName): Promise<RunRecord | undefined> {
    const record = await this.json<RunRecord>(this.#keyOf(run));
    if (record && ![1, 2].includes(record.format))
      throw new CroftError(`The run ${run.id} was stored by a newer pulumi-croft. Upgrade the package.`);
    return record;
  }

  write(run: RunRecord): Promise<void> {
    return this.bucket.put(this.prefix + this.#keyOf(run), JSON.stringify(run));
  }

  async findings(run: string, scan: string): Promise<Finding[]> {
    const findings = await this.json<Finding[]>(`${run}/${scan}/${FINDINGS}`);
    if (!Array.isArray(findings)) throw new CroftError(`The findings of the scan ${scan} are gone from the bucket.`);
    return findings;
  }

  /** Those of all its scans that have been parsed. */
  async allFindings({ format, id, scans }: RunRecord): Promise<Finding[]> {
    const all: Finding[][] = [];
    const plan = format === 1 ? await this.json<Plan>(`${id}/plan.json`) : undefined;
    for (const scan of scans.filter(({ jobs }) => jobs.parse?.state === "done")) {
      const stored = await this.findings(id, scan.id);
      const raw = plan && (await this.bucket.get(`${this.prefix}${id}/${scan.id}/${RAW}`));
      all.push(format === 1 ? migrate(stored, scan, plan, raw?.toString()) : stored);
    }
    return all.flat();
  }
}
