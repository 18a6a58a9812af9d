// Finds scans and their results: in a stack's state, or in a bucket alone.
import { CroftError, orFail } from "../../components/core/errors";
import { readText } from "../../components/core/files";
import { type FoundScan, nativeScans, scansAt } from "../../components/scans/commands";
import { storedScans } from "../../components/scans/state";
import { readStack } from "../stack";
import { unknownName } from "../unknown-name";

export interface Source {
  stack?: string;
  from?: string;
}

function inStack(stack: string | undefined): FoundScan[] {
  const all = storedScans(readStack(stack, { reveal: true }));
  const found = nativeScans(all);
  if (found.length > 0) return found;
  throw new CroftError(
    all.length > 0
      ? "This stack's scans use the operator backend, which keeps their results itself. See: kubectl get scans"
      : "This stack has no scans. To read the results of a destroyed stack, use --from.",
  );
}

const caOf = (file?: string): string | undefined => (file ? orFail("AWS_CA_BUNDLE", () => readText(file)) : undefined);

/** All, or the one of that name, which may be `NAMESPACE/NAME`. */
export async function findScans(name: string | undefined, { stack, from }: Source): Promise<FoundScan[]> {
  const all = from === undefined ? inStack(stack) : await scansAt(from, caOf(process.env.AWS_CA_BUNDLE));
  if (!all)
    throw new CroftError(`--from got "${from}".\n    fix: write it like s3://acme-prod-findings/scans/acme-prod`);
  const named = all.filter(
    (scan) => name === undefined || name === scan.name || name === `${scan.namespace}/${scan.name}`,
  );
  if (name === undefined || named.length === 1) return named;
  if (named.length > 1) throw new CroftError(`Several scans are called "${name}". Write it as NAMESPACE/${name}.`);
  const known = all.map((scan) => scan.name);
  throw unknownName("scan", name, known);
}
