// Logs in to a host over SSH, directly or through a jump host, trusting only pinned host keys.
import { Client, type ClientChannel, type ConnectConfig, type ServerHostKeyAlgorithm } from "ssh2";
import { formatDuration, SECOND } from "../../core/duration";
import { CroftError, messageOf } from "../../core/errors";
import { hasUnknown } from "../../core/pulumi/provider";
import { backoff, retry } from "../../core/retry";
import { SSH_PORT } from "../base/firewall";
import type { Jump, Login } from "./target";

const HANDSHAKE_TIMEOUT = 20 * SECOND;
const PAUSES = backoff(SECOND / 2, 5 * SECOND);

/** A fault of the jump host says nothing of the host behind it. */
type Failure = "unreachable" | "wrong-key" | "refused" | "jump-down" | "jump-refused";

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
  timeout?: number;
}

/** By RFC 4254's reasons for not opening a channel: it is prohibited, or the connection failed. */
const NOT_FORWARDED = new Map<unknown, Failure>([
  [1, "jump-refused"],
  [2, "unreachable"],
]);

const FIXES: Record<Failure, string> = {
  unreachable: "check that the server is running and that this machine may reach it; raise generation to rebuild it",
  "wrong-key": "find out who answers at that address; if the server was reinstalled by hand, raise generation",
  refused: "put the stack's key back in /root/.ssh/authorized_keys; or power the server off, and raise generation",
  "jump-down": "check that it is running, and the host and port under hosts.jumpHost",
  "jump-refused": "check the user and both keys under hosts.jumpHost, and that the user may forward TCP connections",
};

/** By server: how the program logs in now. A step that is being deleted knows only what is in its state. */
const present = new Map<string, Login>();

export function notePresentLogin(login: Login): void {
  if (!hasUnknown(login)) present.set(login.server, login);
}

export const presentLogin = (stored: Login): Login => present.get(stored.server) ?? stored;

/** A server that was rebuilt during a rotation has never had the old key, and steps are still to be undone there. */
const keysOf = (login: Login): string[] => [
  ...new Set([login.clientKey, presentLogin(login).clientKey, ...(login.earlierKeys ?? [])]),
];

/** `settings` say where, as whom and with which key. */
function handshake(settings: ConnectConfig, hostKeys: readonly string[], whose: string): Promise<Client> {
  const pinned = hostKeys.map((key) => key.trim().split(" ")[1]);
  const client = new Client();
  let wrongKey = false;
  return new Promise((resolve, reject) => {
    const fail = ({ message, level }: Error & { level?: string }): void => {
      client.destroy();
      if (wrongKey) reject(new ConnectError("wrong-key", "its host key is not the pinned one, so nothing was sent"));
      else if (level === "client-authentication") reject(new ConnectError("refused", `it refused ${whose} key`));
      else reject(new ConnectError("unreachable", message));
    };
    client.on("ready", () => resolve(client));
    client.on("error", fail);
    client.on("close", () => fail(new Error("it closed the connection")));
    client.connect({
      ...settings,
      hostVerifier: (key: Buffer) => !(wrongKey = !pinned.includes(key.toString("base64"))),
      keepaliveInterval: 10 * SECOND,
      keepaliveCountMax: 6,
    });
  });
}

async function enterJump({ host, port, user, hostKey, privateKey }: Jump, readyTimeout: number): Promise<Client> {
  const type = hostKey.split(" ")[0] as ServerHostKeyAlgorithm;
  const serverHostKey: ServerHostKeyAlgorithm[] = type === "ssh-rsa" ? ["rsa-sha2-512", "rsa-sha2-256"] : [type];
  const settings = { host, port, username: user, privateKey, readyTimeout, algorithms: { serverHostKey } };
  return handshake(settings, [hostKey], "the").catch((error: unknown) => {
    // ssh2 throws a plain error for a key that it cannot read.
    const down = error instanceof ConnectError && error.failure === "unreachable";
    throw new ConnectError(down ? "jump-down" : "jump-refused", `at the jump host ${host}: ${messageOf(error)}`);
  });
}

function forward(jump: Client, address: string, timeout: number): Promise<ClientChannel> {
  return new Promise((resolve, reject) => {
    const silent = new ConnectError("unreachable", "it does not answer the jump host");
    const timer = setTimeout(() => reject(silent), timeout);
    jump.forwardOut("127.0.0.1", 0, address, SSH_PORT, (error: (Error & { reason?: unknown }) | undefined, channel) => {
      clearTimeout(timer);
      if (!error) return resolve(channel);
      reject(new ConnectError(NOT_FORWARDED.get(error.reason) ?? "jump-down", `from the jump host: ${error.message}`));
    });
  });
}

async function attempt(target: Login, hostKeys: readonly string[], readyTimeout: number): Promise<Client> {
  const logIn = (way: ConnectConfig): Promise<Client> => {
    const username = "root";
    const login = {
      username,
      readyTimeout,
      authHandler: keysOf(target).map((key) => ({ type: "publickey" as const, username, key })),
    };
    return handshake({ ...way, ...login, algorithms: { serverHostKey: ["ssh-ed25519"] } }, hostKeys, "the stack's");
  };
  if (!target.jump) return logIn({ host: target.address, port: SSH_PORT });
  const jump = await enterJump(target.jump, readyTimeout);
  try {
    const sock = await forward(jump, target.address, readyTimeout);
    // Unlike a socket, a channel stays half open when the host hangs up, and ssh2 then stops its timers and waits for
    // ever. The end of the jump host's connection closes it.
    sock.once("end", () => jump.end());
    const client = await logIn({ sock });
    return client.on("error", () => jump.destroy());
  } catch (error) {
    jump.destroy();
    throw error;
  }
}

/** Logs in as root, and tries again while the host does not answer. The caller ends the client. */
export async function connect(target: Login, options: ConnectOptions = {}): Promise<Client> {
  const { hostKeys = [target.hostKey], booting = false, timeout = target.connectTimeout } = options;
  const isTransient = (error: unknown): boolean =>
    error instanceof ConnectError &&
    (["unreachable", "jump-down"].includes(error.failure) || (booting && error.failure !== "jump-refused"));
  const logIn = (): Promise<Client> => attempt(target, hostKeys, Math.min(timeout, HANDSHAKE_TIMEOUT));
  return retry(logIn, { pauses: PAUSES, timeout }, isTransient).catch((error: unknown) => {
    if (!(error instanceof ConnectError)) throw error;
    const waited = isTransient(error) ? ` within ${formatDuration(timeout)}` : "";
    const what = `Cannot log in to ${target.server} (${target.address})${waited}: ${error.message}`;
    throw new ConnectError(error.failure, `${what}\n    fix: ${FIXES[error.failure]}`);
  });
}
