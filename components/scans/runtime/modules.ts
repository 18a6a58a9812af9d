// Runs a parser or a hook: a built-in one, or the module in one of secureCodeBox's images.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { CroftError } from "../../core/errors";
import { httpRequest } from "../../core/http";
import type { Finding, ScanObject } from "../model";
import { changed, CONTACTS, FINDINGS, RAW, type Task } from "../native/jobs";
import { withFindings } from "../operator/scan-object";
import { checked, complete, isComplete, isGap } from "../reports/findings";
import { parseNmap } from "../reports/nmap";
import type { Contact } from "../reports/nuclei";
import { findingsOf } from "../reports/parse";

interface HookArguments {
  scan: ScanObject;
  getFindings(): Promise<Finding[]>;
  getRawResults(): Promise<string>;
  updateFindings(findings: unknown): Promise<void>;
  updateRawResults(content: string | Uint8Array): Promise<void>;
}

async function load<F>(module: string, name: string): Promise<F> {
  if (!existsSync(module))
    throw new CroftError(`The image has no ${module}. Only JavaScript images of secureCodeBox's layout run natively.`);
  const exported = (await import(pathToFileURL(module).href)) as Record<string, unknown>;
  if (typeof exported[name] !== "function") throw new CroftError(`${module} exports no ${name}().`);
  return exported[name] as F;
}

export async function parse(task: Extract<Task, { action: "parse" }>): Promise<void> {
  const { folder, scan, module, binary, exposure, own } = task;
  const raw = readFileSync(join(folder, RAW));
  const parser = module
    ? await load<(content: string | Buffer, scan: ScanObject) => unknown>(module, "parse")
    : undefined;
  const contactsFile = join(folder, CONTACTS);
  const report = {
    type: binary ? undefined : scan.status.rawResultType,
    text: raw.toString(),
    parameters: scan.spec.parameters,
    exposure,
    own,
    contacts: existsSync(contactsFile) ? (JSON.parse(readFileSync(contactsFile, "utf8")) as Contact[]) : undefined,
  };
  const found = await findingsOf(report, async (text) =>
    checked(parser ? await parser(binary ? raw : text, scan) : parseNmap(text)),
  );
  const findings = complete(found, scan, new Date().toISOString());
  writeFileSync(join(folder, FINDINGS), JSON.stringify(findings));
  console.log(`${findings.length} findings`);
}

/** It reads the variables of secureCodeBox's generic webhook. No error names the URL, which may hold a token. */
async function webhook({ scan, getFindings }: HookArguments): Promise<void> {
  const { WEBHOOK_URL = "", WEBHOOK_APIKEY_HEADER_NAME: name, WEBHOOK_APIKEY_HEADER_VALUE: value = "" } = process.env;
  const request = {
    method: "POST",
    // A pod that is tried again sends the same key.
    headers: {
      "content-type": "application/json",
      "idempotency-key": scan.metadata.uid,
      "user-agent": "node",
      ...(name && { [name]: value.trim() }),
    },
    body: JSON.stringify({ scan, findings: await getFindings() }),
  };
  const { status } = await httpRequest(WEBHOOK_URL, request).catch((error: NodeJS.ErrnoException) => {
    throw new CroftError(`The webhook cannot be reached: ${error.code ?? error.name}.`);
  });
  if (status >= 300) throw new CroftError(`The webhook answered with status ${status}.`);
}

export async function hook({ folder, scan, module, writes }: Extract<Task, { action: "hook" }>): Promise<void> {
  const read = (file: string): string =>
    readFileSync([changed(file), file].map((it) => join(folder, it)).find(existsSync) ?? file, "utf8");
  const write = (file: string, content: string | Uint8Array): void => {
    if (!writes) throw new CroftError('A hook that changes results needs "type: ReadAndWrite".');
    writeFileSync(join(folder, changed(file)), content);
  };
  const handle = module ? await load<typeof webhook>(module, "handle") : webhook;
  const getFindings = async (): Promise<Finding[]> => JSON.parse(read(FINDINGS)) as Finding[];
  const before = await getFindings();
  await handle({
    scan: withFindings(scan, before),
    getFindings,
    getRawResults: async () => read(RAW),
    updateFindings: async (given) => {
      const findings = complete(given, scan, new Date().toISOString());
      // A hook that filters or relabels findings must not make a result look whole.
      write(FINDINGS, JSON.stringify([...findings, ...(isComplete(findings) ? before.filter(isGap) : [])]));
    },
    updateRawResults: async (content) => write(RAW, content),
  });
}
