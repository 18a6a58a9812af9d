// Steady requests to a site in the booted sandbox, for as long as something else happens.
import assert from "node:assert/strict";
import type { IncomingMessage } from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { sandboxEnv } from "./exec";

const CLIENTS = 4;
const PAUSE = 20;
const MOST_REQUESTS = 100_000;

export interface Tally {
  sent: number;
  /** The cause of each request that got no 200. */
  failures: string[];
}

/** Half of the clients open a connection for each request, and the others keep theirs. None tries a request again. */
export async function underLoad(url: string, work: () => Promise<unknown>): Promise<Record<"fresh" | "kept", Tally>> {
  assert.match(new URL(url).hostname, /\.test$/);
  const tallies = { fresh: { sent: 0, failures: [] }, kept: { sent: 0, failures: [] } };
  let done = false;
  async function client(tally: Tally, keepAlive: boolean): Promise<void> {
    const agent = new https.Agent({ keepAlive, ca: sandboxEnv.CROFT_SANDBOX_CA });
    for (; !done && tally.sent < MOST_REQUESTS; await sleep(PAUSE)) {
      tally.sent++;
      try {
        const response = await new Promise<IncomingMessage>((resolve, reject) => {
          https.get(url, { agent, signal: AbortSignal.timeout(30_000) }, resolve).on("error", reject);
        });
        await text(response);
        if (response.statusCode !== 200) tally.failures.push(`status ${response.statusCode}`);
      } catch (error) {
        tally.failures.push(String(error));
      }
    }
    agent.destroy();
  }
  const clients = Array.from({ length: CLIENTS }, (_, i) => client(i % 2 ? tallies.kept : tallies.fresh, i % 2 === 1));
  try {
    await work();
  } finally {
    done = true;
    await Promise.all(clients);
  }
  return tallies;
}
