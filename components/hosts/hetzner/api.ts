// Hetzner's API, for two things that its provider cannot do: power a server on, and lift a protection before a replacement.
import { setTimeout as sleep } from "node:timers/promises";
import { formatDuration, MINUTE, SECOND } from "../../core/duration";
import { CroftError, messageOf } from "../../core/errors";

/** The settings of Hetzner's provider. What it leaves out comes from the environment, as it does for the provider. */
export interface ApiAccess {
  token?: string;
  endpoint?: string;
}

interface Failure {
  code: string;
  message: string;
}

interface Action {
  id: number;
  status: "running" | "success" | "error";
  error: Failure | null;
}

const ENDPOINT = "https://api.hetzner.cloud/v1";
/** A resize copies the disk. */
const ACTION_TIMEOUT = 60 * MINUTE;
const RETRY_TIMEOUT = 5 * MINUTE;
/** With these codes, Hetzner has done nothing, and the same request may succeed later. */
const BUSY = ["locked", "conflict", "rate_limit_exceeded"];

const describe = ({ code, message }: Failure): string => `${message} (${code})`;

class Refused extends CroftError {
  constructor(readonly failure: Failure) {
    super(describe(failure));
  }
}

/** Tries until `attempt` has an answer. The pauses grow, as a project may make only one request a second. */
async function until<T>(timeout: number, attempt: (last: boolean) => Promise<T | undefined>): Promise<T | undefined> {
  const deadline = Date.now() + timeout;
  for (let pause = SECOND / 10; ; pause = Math.min(2 * pause, 10 * SECOND)) {
    const last = Date.now() >= deadline;
    const answer = await attempt(last);
    if (answer !== undefined || last) return answer;
    await sleep(pause);
  }
}

export class HetznerApi {
  constructor(private readonly access: ApiAccess = {}) {}

  /** Its status is `running`, `off`, or a state on the way such as `migrating`. */
  async server(id: number): Promise<{ name: string; status: string; server_type: { name: string } }> {
    return (await this.#request<{ server: Awaited<ReturnType<HetznerApi["server"]>> }>(`servers/${id}`)).server;
  }

  /** Runs an action on a resource such as `servers/7`, and waits for its end. */
  async act(resource: string, command: string, body: object = {}): Promise<void> {
    const { action } = await this.#request<{ action: Action }>(`${resource}/actions/${command}`, body);
    const ended = await until(ACTION_TIMEOUT, async () => {
      const { action: now } = await this.#request<{ action: Action }>(`actions/${action.id}`);
      return now.status === "running" ? undefined : now;
    });
    if (!ended) throw new CroftError(`${command} has not ended in ${formatDuration(ACTION_TIMEOUT)}`);
    if (ended.error) throw new Refused(ended.error);
  }

  /** An action whose answer was lost may have begun, so only a read is repeated after that. */
  async #request<Answer>(path: string, body?: object): Promise<Answer> {
    const passes = (error: unknown): boolean => (error instanceof Refused ? BUSY.includes(error.failure.code) : !body);
    return (await until(RETRY_TIMEOUT, (last) =>
      this.#send<Answer>(path, body).catch((error: Error) => {
        if (!last && passes(error)) return undefined;
        throw error instanceof Refused
          ? error
          : new CroftError(`Hetzner's API does not answer: ${messageOf(error.cause ?? error)}`);
      }),
    )) as Answer;
  }

  async #send<Answer>(path: string, body: object | undefined): Promise<Answer> {
    const { token = process.env.HCLOUD_TOKEN, endpoint = process.env.HCLOUD_ENDPOINT || ENDPOINT } = this.access;
    const response = await fetch(`${endpoint.replace(/\/$/, "")}/${path}`, {
      method: body ? "POST" : "GET",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(MINUTE),
    });
    if (response.status >= 500) throw new Error(`status ${response.status}`);
    const answer = (await response.json()) as Answer & { error: Failure };
    if (!response.ok) throw new Refused(answer.error);
    return answer;
  }
}
