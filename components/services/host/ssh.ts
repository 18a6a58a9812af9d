// Runs scripts on a host over SSH, trusting only pinned host keys.
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "ssh2";
import { formatDuration, SECOND } from "../../core/duration";
import { CroftError } from "../../core/errors";
import { SSH_PORT } from "./base";
import { script } from "./formats";
import type { Login } from "./props";

const HANDSHAKE = 20 * SECOND;
const OUTPUT_LIMIT = 64 * 1024;

type Failure = "unreachable" | "wrong-key" | "refused";

export class ConnectError extends CroftError {
  constructor(
    readonly failure: Failure,
    message: string,
  ) {
    super(message);
  }
}

export interface ConnectOptions {
  /** The host keys to accept. */
  hostKeys?: readonly string[];
  /** A server that is still booting may show its image's key or refuse the login, so those too are tried again. */
  booting?: boolean;
  /** In milliseconds. */
  patience?: number;
}

/** A script from `scripts/`, and the files that it finds in its working folder. */
export interface Job {
  script: string;
  files: Record<string, string>;
  /** In milliseconds. */
  timeout: number;
  /** Jobs on a host take turns, but for those that change nothing. */
  readOnly?: boolean;
}

export interface Outcome {
  status: number;
  output: string;
}

const FIXES: Record<Failure, string> = {
  unreachable: "check that the server is running and that this machine may reach it; raise generation to rebuild it",
  "wrong-key": "find out who answers at that address; if the server was reinstalled by hand, raise generation",
  refused: "put the stack's key back in /root/.ssh/authorized_keys; or power the server off, and raise generation",
};

function attempt(target: Login, hostKeys: readonly string[], timeout: number): Promise<Client> {
  const pinned = hostKeys.map((key) => key.split(" ")[1]);
  const client = new Client();
  let wrongKey = false;
  return new Promise((resolve, reject) => {
    const fail = ({ message, level }: Error & { level?: string }): void => {
      client.destroy();
      if (wrongKey) reject(new ConnectError("wrong-key", "its host key is not the pinned one, so nothing was sent"));
      else if (level === "client-authentication") reject(new ConnectError("refused", "it refused the stack's key"));
      else reject(new ConnectError("unreachable", message));
    };
    client.on("ready", () => resolve(client));
    client.on("error", fail);
    client.on("close", () => fail(new Error("it closed the connection")));
    client.connect({
      host: target.address,
      port: SSH_PORT,
      username: "root",
      privateKey: target.clientKey,
      algorithms: { serverHostKey: ["ssh-ed25519"] },
      hostVerifier: (key: Buffer) => !(wrongKey = !pinned.includes(key.toString("base64"))),
      readyTimeout: timeout,
      keepaliveInterval: 10 * SECOND,
      keepaliveCountMax: 6,
    });
  });
}

/** Logs in as root, and tries again while the host does not answer. The caller ends the client. */
export async function connect(target: Login, options: ConnectOptions = {}): Promise<Client> {
  const { hostKeys = [target.hostKey], booting = false, patience = target.connectTimeout } = options;
  const deadline = Date.now() + patience;
  for (let pause = SECOND / 2; ; pause = Math.min(2 * pause, 5 * SECOND)) {
    try {
      return await attempt(target, hostKeys, Math.min(patience, HANDSHAKE));
    } catch (error) {
      if (!(error instanceof ConnectError)) throw error;
      const passing = booting || error.failure === "unreachable";
      if (!passing || Date.now() + pause >= deadline) {
        const waited = passing ? ` within ${formatDuration(patience)}` : "";
        const what = `Cannot log in to ${target.server} (${target.address})${waited}: ${error.message}`;
        throw new ConnectError(error.failure, `${what}\n    fix: ${FIXES[error.failure]}`);
      }
      await sleep(pause);
    }
  }
}

/** What `receive.sh` reads. Content travels on standard input, so it shows in no process's arguments. */
export function pack({ script: name, files, readOnly }: Job): string {
  const all = {
    ...files,
    ...(readOnly && { "read-only": "" }),
    "lib.sh": script(__dirname, "lib.sh"),
    "job.sh": script(__dirname, name),
  };
  const lines = Object.entries(all).map(([path, content]) => `${path} ${Buffer.from(content).toString("base64")}\n`);
  return `${lines.join("")}.\n`;
}

function execute(client: Client, server: string, job: Job): Promise<Outcome> {
  return new Promise((resolve, reject) => {
    const fail = (why: string): void => {
      clearTimeout(timer);
      reject(new CroftError(`${job.script} on ${server} ${why}. It may still finish there.\n    fix: run this again`));
    };
    const timer = setTimeout(
      () => fail(`took over ${formatDuration(job.timeout)}`),
      Math.min(job.timeout, 2 ** 31 - 1),
    );
    client.on("close", () => fail("lost its connection"));
    client.exec(script(__dirname, "receive.sh"), (error, channel) => {
      if (error) return fail(`could not start: ${error.message}`);
      const chunks: Buffer[] = [];
      for (const stream of [channel, channel.stderr]) stream.on("data", (chunk: Buffer) => chunks.push(chunk));
      channel.on("close", (status: unknown) => {
        if (typeof status !== "number") return fail("was cut off");
        clearTimeout(timer);
        resolve({ status, output: Buffer.concat(chunks).toString().trim() });
      });
      channel.end(pack(job));
    });
  });
}

/** Runs a job on a connection of its own. */
export async function run(target: Login, job: Job, options?: ConnectOptions): Promise<Outcome> {
  const client = await connect(target, options);
  try {
    return await execute(client, target.server, job);
  } finally {
    client.end();
  }
}

/** Strikes secrets from a host's output. Logs come line by line, so each line of a secret counts on its own. */
export function redact(output: string, secrets: readonly string[]): string {
  const lines = secrets.flatMap((secret) => secret.split(/[\r\n]+/).map((line) => line.trim())).filter(Boolean);
  const forms = lines.flatMap((line) => [line, JSON.stringify(line).slice(1, -1), encodeURIComponent(line)]);
  if (forms.length === 0) return output;
  const escaped = forms.sort((a, b) => b.length - a.length).map((form) => form.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return output.replace(new RegExp(escaped.join("|"), "g"), "[secret]");
}

/** Throws, with the host's output, unless the job succeeded. `what` completes "Cannot ...". */
export function expectSuccess(what: string, { status, output }: Outcome, secrets: readonly string[] = []): void {
  if (status !== 0) throw new CroftError(`Cannot ${what}:\n${redact(output, secrets).slice(-OUTPUT_LIMIT)}`);
}
