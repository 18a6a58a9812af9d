// The coordinator's calls to the API server, as its pod's service account.
import { readFileSync } from "node:fs";
import { isIPv6 } from "node:net";
import { CroftError, messageOf } from "../../core/errors";
import { type HttpAnswer, httpRequest } from "../../core/http";
import { retry } from "../../core/retry";
import type { Job } from "../native/jobs";
import type { LiveJob, LivePod } from "../native/progress";

const ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";
const PAUSES = [1000, 3000, 10_000, 30_000];

/** An answer that trying again would not change. */
export class Refusal extends CroftError {}

const parse = <T>({ body }: HttpAnswer): T => JSON.parse(body.toString()) as T;

/** `tolerated` is a status that is no failure here. */
function call(method: string, path: string, tolerated?: number, body?: object): Promise<HttpAnswer> {
  const { KUBERNETES_SERVICE_HOST: host = "", KUBERNETES_SERVICE_PORT: port = 443 } = process.env;
  const url = `https://${isIPv6(host) ? `[${host}]` : host}:${port}${path}`;
  const attempt = async (): Promise<HttpAnswer> => {
    // The kubelet renews the token, which a long run outlives.
    const [token, ca] = ["token", "ca.crt"].map((file) => readFileSync(`${ACCOUNT}/${file}`, "utf8"));
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const answer = await httpRequest(url, { method, ca, headers, body: JSON.stringify(body), timeout: 30_000 });
    if ((answer.status >= 200 && answer.status < 300) || answer.status === tolerated) return answer;
    if ([400, 403, 404, 413, 422].includes(answer.status))
      throw new Refusal(parse<{ message: string }>(answer).message);
    throw new Error(answer.body.toString());
  };
  return retry(attempt, { pauses: PAUSES }, (error) => !(error instanceof Refusal)).catch((error: unknown) => {
    if (error instanceof Refusal) throw error;
    throw new CroftError(`The API server does not answer: ${messageOf(error).slice(0, 200)}`);
  });
}

export class Cluster {
  readonly #jobs: string;

  constructor(private readonly namespace: string) {
    this.#jobs = `/apis/batch/v1/namespaces/${namespace}/jobs`;
  }

  /** One that exists is left as it is. Returns the server's warning, such as that of a Pod Security level. */
  async create(job: Job): Promise<string | undefined> {
    return (await call("POST", `${this.#jobs}?fieldValidation=Strict`, 409, job)).headers.warning;
  }

  async job(name: string): Promise<LiveJob | undefined> {
    const answer = await call("GET", `${this.#jobs}/${name}`, 404);
    return answer.status === 404 ? undefined : parse<LiveJob>(answer);
  }

  async pods({ metadata }: LiveJob): Promise<LivePod[]> {
    const selector = encodeURIComponent(`batch.kubernetes.io/controller-uid=${metadata.uid}`);
    const answer = await call("GET", `/api/v1/namespaces/${this.namespace}/pods?labelSelector=${selector}`);
    return parse<{ items: LivePod[] }>(answer).items;
  }

  async delete(name: string): Promise<void> {
    await call("DELETE", `${this.#jobs}/${name}?propagationPolicy=Background`, 404);
  }
}
