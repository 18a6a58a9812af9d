// Looks for secrets where they must not be.
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

/** A value that each encoding changes. Its random part is what most of them leave alone. */
export const marker = (label: string): string => `${randomBytes(10).toString("hex")}"/+${label}`;

/** What base64 of any text that holds the value holds, for each of the three places where the value may start. */
function inBase64(value: string): string[] {
  return [0, 1, 2].map((shift) => {
    const bytes = Buffer.from(value).subarray(shift);
    return bytes.subarray(0, bytes.length - (bytes.length % 3)).toString("base64");
  });
}

/** A key has lines that all keys have. The last long line of its body is its own. */
function formsOf(secret: string): string[] {
  const value = secret.includes("PRIVATE KEY") ? (secret.match(/^[\w+/]{60,}$/gm)?.at(-1) ?? secret) : secret;
  const plain = [value, JSON.stringify(value).slice(1, -1), encodeURIComponent(value)];
  const all = [...plain, ...(/[0-9a-f]{20}(?="\/\+)/.exec(value) ?? [])];
  return [...new Set([...all, ...all.flatMap(inBase64)])];
}

/** A line for each secret that one of the texts holds: plain, JSON-escaped or percent-encoded, or any of those in base64. */
export function leaks(secrets: Record<string, string>, places: Record<string, string>): string[] {
  return Object.entries(secrets).flatMap(([name, secret]) => {
    const forms = formsOf(secret);
    return Object.entries(places).flatMap(([place, text]) => {
      const at = forms.map((form) => text.indexOf(form)).find((index) => index >= 0);
      return at === undefined ? [] : [`${name} is in ${place}: ${text.slice(Math.max(0, at - 120), at + 40)}`];
    });
  });
}

/** The text of every file under a folder, by path. */
export function filesUnder(folder: string): Record<string, string> {
  const files = fs.readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map(({ parentPath, name }) => path.join(parentPath, name));
  return Object.fromEntries(paths.map((file) => [file, fs.readFileSync(file, "utf8")]));
}

/** A folder backend's state, with its backups and history. */
export const stateFiles = (backend: string): Record<string, string> => filesUnder(path.join(backend, ".pulumi"));

/** The secret values of the records among a state's resources, by record and key. */
export function generatedSecrets(resources: { type: string; name: string; outputs: object }[]): Record<string, string> {
  const records = resources.filter(({ type }) => type.endsWith(":SecretRecord"));
  const entries = records.flatMap(({ name, outputs }) =>
    Object.entries((outputs as { values: Record<string, string> }).values).map(([key, value]) => [
      `${name} ${key}`,
      Buffer.from(value, "base64").toString(),
    ]),
  );
  return Object.fromEntries(entries.filter(([, value]) => !/^(-----BEGIN CERTIFICATE|ssh-ed25519 )/.test(value)));
}

/** Samples the arguments of the processes that start from now on. One that lasts under 10 ms may be missed. */
export function watchArguments(): { text(): string; stop(): void } {
  const pids = () => fs.readdirSync("/proc").filter((pid) => /^\d+$/.test(pid));
  const seen = new Set<string>();
  let ages = new Map(pids().map((pid) => [pid, Infinity]));
  const timer = setInterval(() => {
    ages = new Map(pids().map((pid) => [pid, (ages.get(pid) ?? 0) + 1]));
    for (const [pid, age] of ages) {
      // A process gets its arguments after it has started, so each is read again, ever more seldom.
      if (!Number.isInteger(Math.log2(age))) continue;
      try {
        seen.add(fs.readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " "));
      } catch {
        // It has ended.
      }
    }
  }, 10).unref();
  return { text: () => [...seen].join("\n"), stop: () => clearInterval(timer) };
}
