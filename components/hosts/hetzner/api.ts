// Hetzner's API, for what its provider cannot do: power a server on, lift a protection before a replacement, and tell prices.
import { formatDuration, MINUTE, SECOND } from "../../core/duration";
import { CroftError, messageOf } from "../../core/errors";
import { httpRequest } from "../../core/http";
import { backoff, poll, retry } from "../../core/retry";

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
/** The pauses grow, as a project may make only one request a second. */
const PAUSES = backoff(SECOND / 10, 10 * SECOND);
/** With these codes, Hetzner has done nothing, and the same request may succeed later. */
const BUSY = ["locked", "conflict", "rate_limit_exceeded"];

class Refused extends CroftError {
  constructor(readonly failure: Failure) {
    super(`${failure.message} (${failure.code})`);
  }
}

export class HetznerApi {
  /** `retryTimeout` is how long a request is retried, in milliseconds. */
  constructor(
    private readonly access: ApiAccess = {},
    private readonly retryTimeout: number = RETRY_TIMEOUT,
  ) {}

  pricing(): Promise<unknown> {
    return this.#request("pricing");
  }

  /** Its status is `running`, `off`, or a state on the way such as `migrating`. */
  async server(id: number): Promise<{ name: string; status: string; server_type: { name: string } }> {
    return (await this.#request<{ server: Awaited<ReturnType<HetznerApi["server"]>> }>(`servers/${id}`)).server;
  }

  /** As `server` has it, or `gone`. */
  statusOf(id: number): Promise<string> {
    const isGone = (error: unknown): boolean => error instanceof Refused && error.failure.code === "not_found";
    return this.server(id).then(
      ({ status }) => status,
      (error: unknown) => (isGone(error) ? "gone" : Promise.reject(error)),
    );
  }

  /** Runs an action on a resource such as `servers/7`, and waits for its end. */
  async act(resource: string, command: string, body: object = {}): Promise<void> {
    const { action } = await this.#request<{ action: Action }>(`${resource}/actions/${command}`, body);
    const read = async (): Promise<Action> => (await this.#request<{ action: Action }>(`actions/${action.id}`)).action;
    const ended = await poll(read, { pauses: PAUSES, timeout: ACTION_TIMEOUT }, ({ status }) => status !== "running");
    if (ended.status === "running")
      throw new CroftError(`${command} did not finish within ${formatDuration(ACTION_TIMEOUT)}`);
    if (ended.error) throw new Refused(ended.error);
  }

  /** An action whose answer was lost may have begun, so only a read is repeated after that. */
  #request<Answer>(path: string, body?: object): Promise<Answer> {
    const isTransient = (error: Error): boolean =>
      error instanceof Refused ? BUSY.includes(error.failure.code) : !body;
    const schedule = { pauses: PAUSES, timeout: this.retryTimeout };
    return retry(() => this.#send<Answer>(path, body), schedule, isTransient).catch((error: unknown) => {
      throw error instanceof Refused ? error : new CroftError(`Hetzner's API does not answer: ${messageOf(error)}`);
    });
  }

  async #send<Answer>(path: string, body: object | undefined): Promise<Answer> {
    const { token = process.env.HCLOUD_TOKEN, endpoint = process.env.HCLOUD_ENDPOINT || ENDPOINT } = this.access;
    const response = await httpRequest(`${endpoint.replace(/\/$/, "")}/${path}`, {
      method: body ? "POST" : "GET",
      headers: { authorization: `Bearer ${token?.trim()}`, "content-type": "application/json", "user-agent": "croft" },
      body: JSON.stringify(body),
    });
    if (response.status >= 500) throw new Error(`status ${response.status}`);
    const answer = JSON.parse(response.body.toString()) as Answer & { error: Failure };
    if (response.status >= 300) throw new Refused(answer.error);
    return answer;
  }
}
