// Finds scans and their results: in a stack's state, or in a bucket alone.
import { CroftError, messageOf } from "../../components/core/errors";
import { readText } from "../../components/core/files";
import type { Store } from "../../components/s3/api/http";
import { Bucket, Results } from "../../components/scans/results";
import { readStack } from "../stack";
import { unknownName } from "../unknown-name";

export interface Source {
  stack?: string;
  from?: string;
}

export interface FoundScan {
  name: string;
  results: Results;
  /** Unset where there is no stack. */
  namespace?: string;
  cronJob?: string;
}

interface Outputs extends Pick<FoundScan, "namespace" | "cronJob"> {
  scanName: string;
  results?: { store: Store; bucket: string; prefix: string };
}

function inStack(stack: string | undefined): FoundScan[] {
  const all = readStack(stack, { reveal: true }).filter(({ type }) => type === "croft:index:Scan");
  const found = all.flatMap(({ outputs }) => {
    const { scanName: name, results, namespace, cronJob } = (outputs ?? {}) as unknown as Outputs;
    return results
      ? [{ name, namespace, cronJob, results: new Results(new Bucket(results.store, results.bucket), results.prefix) }]
      : [];
  });
  if (found.length > 0) return found;
  throw new CroftError(
    all.length > 0
      ? "This stack's scans are the operator's, which keeps their results. See: kubectl get scans"
      : "This stack has no scans. To read the results of one that was destroyed, use --from.",
  );
}

function caOf(file: string | undefined): string | undefined {
  try {
    return file ? readText(file) : undefined;
  } catch (error) {
    throw new CroftError(`AWS_CA_BUNDLE: ${messageOf(error)}`);
  }
}

async function inBucket(url: string): Promise<FoundScan[]> {
  const [, name, folder] = /^s3:\/\/([^/]+)\/(scans\/[^/]+)\/?$/.exec(url) ?? [];
  if (!name)
    throw new CroftError(`--from got "${url}".\n    fix: write it like s3://acme-prod-findings/scans/acme-prod`);
  const bucket = Bucket.from(process.env, name, caOf(process.env.AWS_CA_BUNDLE));
  const scans = new Set((await bucket.keys(`${folder}/`)).flatMap((key) => key.split("/")[2] ?? []));
  return [...scans].map((scan) => ({ name: scan, results: new Results(bucket, `${folder}/${scan}/`) }));
}

/** All, or the one of that name, which may be `NAMESPACE/NAME`. */
export async function findScans(name: string | undefined, { stack, from }: Source): Promise<FoundScan[]> {
  const all = from === undefined ? inStack(stack) : await inBucket(from);
  const named = all.filter(
    (scan) => name === undefined || name === scan.name || name === `${scan.namespace}/${scan.name}`,
  );
  if (name === undefined || named.length === 1) return named;
  if (named.length > 1) throw new CroftError(`Several scans are called "${name}". Write it as NAMESPACE/${name}.`);
  const known = all.map((scan) => scan.name);
  throw unknownName("scan", name, known);
}
