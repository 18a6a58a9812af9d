// `croft ssh` and `croft ssh-config`, which hand the stack's keys to OpenSSH.
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { CroftError, orFail } from "../../components/core/errors";
import { toLabel } from "../../components/core/names";
import type { Jump } from "../../components/hosts/commands";
import type { StackHost } from "../../components/services/state";
import { printJson } from "../table";
import { selectHosts, selectOne, type Selection } from "./select";

/** A path as OpenSSH reads it, which would otherwise split it at spaces and expand `%`. */
function quoted(file: string): string {
  const text = file.split(path.sep).join("/");
  if (/["\\\p{Cc}]|\$\{/u.test(text)) {
    throw new CroftError(
      `OpenSSH cannot be given the path ${JSON.stringify(file)}. Choose a folder without special characters in its name.`,
    );
  }
  return `"${text.replaceAll("%", "%%")}"`;
}

type Entry = Omit<Jump, "port"> & { alias: string; settings: string[] };

/** A host's entry in the config, and that of its jump host. */
function entriesOf({ server, address, hostKey, clientKey, jump }: StackHost): Entry[] {
  const settings = ["HostKeyAlgorithms ssh-ed25519"];
  const own = { alias: server, host: address, user: "root", hostKey, privateKey: clientKey, settings };
  if (!jump) return [own];
  const alias = `croft-jump-${toLabel(`${jump.user}-${jump.port}-${jump.host}`)}`;
  return [
    { ...own, settings: [...settings, `ProxyJump ${alias}`] },
    { ...jump, alias, settings: [`Port ${jump.port}`] },
  ];
}

/** Writes owner-only files for these hosts into a folder, and returns the config's path and text. */
function writeConfig(folder: string, hosts: readonly StackHost[]): { file: string; text: string } {
  const knownHosts = path.join(folder, "croft_known_hosts");
  const file = path.join(folder, "croft_config");
  const entries = [...new Map(hosts.flatMap(entriesOf).map((entry) => [entry.alias, entry])).values()];
  const keys = [...new Set(entries.map(({ privateKey }) => privateKey))];
  const keyFile = (key: string): string => path.join(folder, `croft_key_${keys.indexOf(key)}`);
  const text = entries
    .map(({ alias, host, user, privateKey, settings }) =>
      [
        `Host ${alias}`,
        `HostName ${host}`,
        `User ${user}`,
        `IdentityFile ${quoted(keyFile(privateKey))}`,
        "IdentitiesOnly yes",
        "PreferredAuthentications publickey",
        `HostKeyAlias ${alias}`,
        ...settings,
        `UserKnownHostsFile ${quoted(knownHosts)}`,
        "GlobalKnownHostsFile none",
        "StrictHostKeyChecking yes",
        "UpdateHostKeys no",
        "ConnectTimeout 20",
        "ServerAliveInterval 30\n",
      ].join("\n  "),
    )
    .join("\n");
  const files = [
    // OpenSSH reads no key that lacks its last line break.
    ...keys.map((key) => [keyFile(key), `${key.trim()}\n`] as const),
    [knownHosts, entries.map(({ alias, hostKey }) => `${alias} ${hostKey.trim()}\n`).join("")] as const,
    [file, text] as const,
  ];
  orFail(`Cannot write to ${folder}`, () => {
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    for (const [name, content] of files) {
      // A file that is there already would keep its mode, and a link would be followed.
      fs.rmSync(name, { force: true });
      fs.writeFileSync(name, content, { mode: 0o600, flag: "wx" });
    }
  });
  return { file, text };
}

export function sshConfig(options: Selection & { dir?: string }): void {
  const hosts = selectHosts(undefined, options);
  const folder = path.resolve(options.dir ?? path.join(os.homedir(), ".ssh", "croft", toLabel(hosts[0].stack)));
  const { file, text } = writeConfig(folder, hosts);
  if (options.json) {
    const listed = hosts.map(({ service, server, address, hostKey }) => ({ service, server, address, hostKey }));
    return printJson({ config: file, hosts: listed });
  }
  process.stdout.write(text);
  console.error(`\n${folder} now holds the stack's private key. To log in: ssh -F "${file}" ${hosts[0].server}`);
}

export async function ssh(name: string, words: string[], options: Selection & { tty?: boolean }): Promise<void> {
  const host = selectOne(name, options);
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "croft-ssh-"));
  try {
    const args = ["-F", writeConfig(folder, [host]).file, ...(options.tty ? ["-t"] : []), "--", host.server, ...words];
    const child = spawn("ssh", args, { stdio: "inherit" });
    // This process outlives ssh, so that it can remove the key.
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const)
      process.on(signal, () => child.kill(signal));
    const [status, signal] = (await once(child, "exit").catch(() => {
      throw new CroftError("Cannot run ssh. Install OpenSSH's client.");
    })) as [number | null, NodeJS.Signals];
    process.exitCode = status ?? 128 + os.constants.signals[signal];
  } finally {
    fs.rmSync(folder, { recursive: true, force: true });
  }
}
