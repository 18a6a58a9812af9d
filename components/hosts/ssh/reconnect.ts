// Carries work on a host over a connection that drops.
import type { Client } from "ssh2";
import { CroftError, messageOf } from "../../core/errors";
import { connect, type ConnectOptions } from "./connect";
import type { Login } from "./target";

const MAX_DROPS = 10;

/** Thrown by work that finds its channel gone, where the connection may yet stand. */
export class Dropped extends Error {}

function untilDropped<T>(client: Client, work: (client: Client) => Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    // These come before the failures that they cause in the work.
    client.on("error", ({ message }) => reject(new Dropped(message)));
    const closed = (): void => reject(new Dropped("it was closed"));
    client.on("end", closed).on("close", closed);
    work(client).then(resolve, reject);
  });
}

/**
 * Runs `work` on a connection of its own, and again on a new one if that drops. `what` is the subject of "lost its
 * connection". Only the first login fails with a `ConnectError`: a host that has begun the work is not taken for dead.
 */
export async function reconnecting<T>(
  target: Login,
  what: string,
  work: (client: Client) => Promise<T>,
  options?: ConnectOptions,
): Promise<T> {
  let client = await connect(target, options);
  for (let drops = 1; ; drops++) {
    let lost: string;
    try {
      return await untilDropped(client, work);
    } catch (error) {
      if (!(error instanceof Dropped)) throw error;
      lost = `${what} lost its connection (${error.message})`;
      client.destroy();
    } finally {
      client.end();
    }
    const unfinished = `${lost}. It may still finish there.`;
    if (drops > MAX_DROPS) {
      throw new CroftError(
        `${unfinished} The connection dropped ${drops} times.\n    fix: check the network, and run this again`,
      );
    }
    console.warn(`${lost}. Connecting again.`);
    client = await connect(target, options).catch((error: unknown) => {
      throw new CroftError(
        `${unfinished}\n${messageOf(error).split("\n")[0]}\n    fix: once the server answers, run this again`,
      );
    });
  }
}
