// Connections, through SSH, to what listens only on a host itself.
import type { Duplex } from "node:stream";
import type { Client, ClientChannel } from "ssh2";
import { formatDuration, MINUTE } from "../../core/duration";
import { CroftError } from "../../core/errors";
import { reconnecting } from "./reconnect";
import { ServiceDown } from "./step-provider";
import type { Target } from "./target";

const TIMEOUT = 10 * MINUTE;

/** Opens one more connection to a service. */
export type Dial = () => Promise<Duplex>;

/** A port on loopback, or the path of a Unix socket. */
type Address = number | string;

/** Where the service is on the host, which follows from its slot. */
type Listener = (target: Target) => Address;

function open(client: Client, server: string, listener: Address): Promise<Duplex> {
  return new Promise((resolve, reject) => {
    const opened = (error: Error | undefined, channel: ClientChannel): void => {
      // Unlike a socket, a channel stays half open when the service hangs up, and pg would not notice.
      if (!error) return resolve(channel.once("end", () => channel.close()));
      const what = `Nothing answers at ${listener} on ${server}: ${error.message}`;
      reject(new ServiceDown(`${what}\n    fix: run pulumi up --refresh, which starts a stopped service`));
    };
    if (typeof listener === "string") client.openssh_forwardOutStreamLocal(listener, opened);
    else client.forwardOut("127.0.0.1", 0, "127.0.0.1", listener, opened);
  });
}

/**
 * Runs `work` with a way to the listener, and again from its start if the connection drops. No port is opened on this
 * machine.
 */
export async function withTunnel<T>(target: Target, listener: Listener, work: (dial: Dial) => Promise<T>): Promise<T> {
  const what = `A step on ${target.server}`;
  let timer: NodeJS.Timeout | undefined;
  const attempt = (client: Client): Promise<T> =>
    new Promise((resolve, reject) => {
      const late = new CroftError(`${what} took over ${formatDuration(TIMEOUT)}.\n    fix: run this again`);
      clearTimeout(timer);
      timer = setTimeout(() => reject(late), TIMEOUT);
      work(() => open(client, target.server, listener(target))).then(resolve, reject);
    });
  try {
    return await reconnecting(target, what, attempt);
  } finally {
    clearTimeout(timer);
  }
}

/** A part of a step, run through a tunnel to the step's host. */
export function tunnelled<Props, T>(
  listener: Listener,
  work: (dial: Dial, props: Props, olds?: Props) => Promise<T>,
): (props: Props & Target, olds?: Props) => Promise<T> {
  return (props, olds) => withTunnel(props, listener, (dial) => work(dial, props, olds));
}
