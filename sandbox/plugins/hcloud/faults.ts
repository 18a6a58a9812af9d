// What goes wrong at Hetzner now and then. Here nothing does until a test says so.
import fs from "node:fs";
import path from "node:path";
import { writeFile } from "../../files";
import { type Created, PartialFailure } from "../provider";

export type Fault =
  /** For `TYPE-LOCATION`: it is listed as unavailable. Its servers go on running, but none can be made or changed to it. */
  | "sold-out"
  /** For `SERVER-LOCATION`: ordering or resizing the server fails there, whatever the list says. */
  | "no-capacity"
  /** For the name of a Primary IP or a record set: its create fails once it exists, as when the call that protects it does. */
  | "fails-once-made"
  /** For a server's name: its order is refused, as the account has all the servers that it may. */
  | "over-quota"
  /** The same: each volume or network action locks it for longer than the provider retries. */
  | "slow-actions"
  /** The same: its private interface appears, and nothing starts the unit that configures it. */
  | "interface-down"
  /** The same: that unit gets no address. */
  | "no-lease"
  /** The same: its private interface does not appear. */
  | "interface-missing"
  /** The same: its private interface comes up, and no packet passes. */
  | "interface-deaf";

const fileOf = (fault: Fault, subject: string, sandbox = process.env.CROFT_SANDBOX_DIR ?? ""): string =>
  path.join(sandbox, "faults", fault, subject);

export const hasFault = (fault: Fault, subject: string, sandbox?: string): boolean =>
  [subject, "*"].some((name) => fs.existsSync(fileOf(fault, name, sandbox)));

/** The subject `*` stands for all. */
export function setFault(fault: Fault, subject: string, on: boolean, sandbox?: string): void {
  if (on) writeFile(fileOf(fault, subject, sandbox), "");
  else fs.rmSync(fileOf(fault, subject, sandbox), { force: true });
}

/** A create is several calls. Once the first has made the resource, this stands for those that protect it and read it. */
export function followUp(name: string, created: Created): void {
  if (hasFault("fails-once-made", name)) throw new PartialFailure("the service is unavailable (unavailable)", created);
}
