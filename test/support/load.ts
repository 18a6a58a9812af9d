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

const agentFor = (keepAlive: boolean) => new https.Agent({ keepAlive, ca: sandboxEnv.CROFT_SANDBOX_CA });

/** A GET, or a POST of the body. It is not tried again, and throws unless it gets a 200. */
async function send(url: string, agent: https.Agent, body?: string): Promise<string> {
  assert.match(new URL(url).hostname, /\.test$/);
  const options = { agent, method: body ? "POST" : "GET", signal: AbortSignal.timeout(90_000) };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    https.request(url, options, resolve).on("error", reject).end(body);
  });
  const answer = await text(response);
  if (response.statusCode !== 200) throw new Error(`status ${response.statusCode} ${answer}`);
  return answer;
}

/** Half of the clients open a connection for each request, and the others keep theirs. None tries a request again. */
export async function underLoad(url: string, work: () => Promise<unknown>): Promise<Record<"fresh" | "kept", Tally>> {
  const tallies = { fresh: { sent: 0, failures: [] }, kept: { sent: 0, failures: [] } };
  let done = false;
  async function client(tally: Tally, keepAlive: boolean): Promise<void> {
    const agent = agentFor(keepAlive);
    for (; !done && tally.sent < MOST_REQUESTS; await sleep(PAUSE)) {
      tally.sent++;
      await send(url, agent).catch((error: unknown) => tally.failures.push(String(error)));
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

export interface Posts extends Tally {
  /** Each that differed, less the request's own body, in the order in which they first came. */
  answers: string[];
  /** In milliseconds. */
  longest: number;
}

/**
 * Sends each URL 20 POSTs a second, however long they take, and for one more second after the work. Every other one is on a
 * kept connection. An answer must end with its request's body.
 */
export async function underPosts(urls: string[], work: () => Promise<unknown>): Promise<Posts[]> {
  const agents = [agentFor(false), agentFor(true)];
  const tallies = urls.map((): Posts => ({ sent: 0, failures: [], answers: [], longest: 0 }));
  async function post(url: string, tally: Posts): Promise<void> {
    const [body, start] = [`#${++tally.sent}`, performance.now()];
    try {
      const answer = await send(url, agents[tally.sent % 2], body);
      assert.ok(answer.endsWith(` ${body}`), `${body} was answered with ${answer}`);
      tally.answers = [...new Set([...tally.answers, answer.slice(0, -body.length - 1)])];
    } catch (error) {
      tally.failures.push(`${new Date().toISOString()} ${String(error)}`);
    }
    tally.longest = Math.max(tally.longest, performance.now() - start);
  }
  const running: Promise<void>[] = [];
  const timer = setInterval(() => {
    if (running.length < MOST_REQUESTS) running.push(...urls.map((url, index) => post(url, tallies[index])));
  }, 50);
  try {
    await work();
    await sleep(1000);
  } finally {
    clearInterval(timer);
    await Promise.all(running);
    for (const agent of agents) agent.destroy();
  }
  return tallies;
}
