// Runs the parse and hook steps of a scan's pods as processes: the same bundle, with a folder in the place of the volume.
import { execFile } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { promisify } from "node:util";
import { scanObject } from "../../components/scans/operator/scan-object";
import { findType } from "../../components/scans/plan";
import { checkout } from "./exec";

export function scanOf(scanType: string, target: object = {}) {
  const record = {
    id: "run",
    name: "s",
    createdAt: "2026-01-01T00:00:00Z",
    chain: [],
    target: { scanType, ...target },
  };
  return scanObject({ plan: { types: [findType(scanType, { types: [] })] }, site: { namespace: "n" }, record });
}

/** Returns what the step printed, and the folder's files. `module` is a path, or one of the `files`. */
export async function runStep(task: { module?: string; [key: string]: unknown }, files: Record<string, string>) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "croft-step-"));
  try {
    for (const [name, text] of Object.entries(files)) fs.writeFileSync(path.join(folder, name), text);
    const module = task.module && path.resolve(folder, task.module);
    const env = { CROFT_TASK: JSON.stringify({ ...task, folder, module }) };
    const runtime = path.join(checkout, "dist/components/scans/runtime.cjs");
    const { stdout } = await promisify(execFile)(process.execPath, [runtime], { env });
    const read = (name: string) => [name, fs.readFileSync(path.join(folder, name), "utf8")];
    return { stdout, files: Object.fromEntries(fs.readdirSync(folder).map(read)) };
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

export async function parsed(scanType: string, raw: string, module?: string, parameters?: string[]) {
  const { files } = await runStep({ action: "parse", scan: scanOf(scanType, { parameters }), module }, { raw });
  return JSON.parse(files["findings.json"]);
}
