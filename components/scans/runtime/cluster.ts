// The coordinator's calls to the API server, as its pod's service account.
import { readFileSync } from "node:fs";
import https from "node:https";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { CroftError, messageOf } from "../../core/errors";
import type { Job } from "../native/jobs";
import type { LiveJob, LivePod } from "../native/progress";

const ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";
const PAUSES = [1000, 3000, 10_000, 30_000];

/** An answer that trying again would not change. */
export class Refusal extends CroftError {}

interface Answer {
  status: number;
  text: string;
  warning?: string;
}

function exchange(method: string, path: string, body?: object): Promise<Answer> {
  const options = {
    ...{ method, path, host: process.env.KUBERNETES_SERVICE_HOST, port: process.env.KUBERNETES_SERVICE_PORT },
    ca: readFileSync(`${ACCOUNT}/ca.crt`),
    // The kubelet renews the token, which a long run outlives.
    headers: {
      authorization: `Bearer ${readFileSync(`${ACCOUNT}/token`, "utf8")}`,
      "content-type": "application/json",
    },
    signal: AbortSignal.timeout(30_000),
  };
  return new Promise((resolve, reject) => {
    https
      .request(options, (response) => {
        const { statusCode: status = 0, headers } = response;
        text(response).then((all) => resolve({ status, text: all, warning: headers.warning }), reject);
      })
      .on("error", reject)
      .end(body && JSON.stringify(body));
  });
}

/** `tolerated` is a status that is no failure here. */
async function call(method: string, path: string, tolerated?: number, body?: object): Promise<Answer> {
  for (let attempt = 0; ; attempt++) {
    const answer = await exchange(method, path, body).catch((error: unknown) => ({
      status: 0,
      text: messageOf(error),
    }));
    const { status } = answer;
    if ((status >= 200 && status < 300) || status === tolerated) return answer;
    if ([400, 403, 404, 413, 422].includes(status))
      throw new Refusal((JSON.parse(answer.text) as { message: string }).message);
    if (attempt === PAUSES.length) throw new CroftError(`The API server does not answer: ${answer.text.slice(0, 200)}`);
    await sleep(PAUSES[attempt]);
  }
}

export class Cluster {
  readonly #jobs: string;

  constructor(private readonly namespace: string) {
    this.#jobs = `/apis/batch/v1/namespaces/${namespace}/jobs`;
  }

  /** One that exists is left as it is. Returns the server's warning, such as that of a Pod Security level. */
  async create(job: Job): Promise<string | undefined> {
    return (await call("POST", `${this.#jobs}?fieldValidation=Strict`, 409, job)).warning;
  }

  async job(name: string): Promise<LiveJob | undefined> {
    const { status, text } = await call("GET", `${this.#jobs}/${name}`, 404);
    return status === 404 ? undefined : (JSON.parse(text) as LiveJob);
  }

  async pods({ metadata }: LiveJob): Promise<LivePod[]> {
    const selector = encodeURIComponent(`batch.kubernetes.io/controller-uid=${metadata.uid}`);
    const { text } = await call("GET", `/api/v1/namespaces/${this.namespace}/pods?labelSelector=${selector}`);
    return (JSON.parse(text) as { items: LivePod[] }).items;
  }

  async delete(name: string): Promise<void> {
    await call("DELETE", `${this.#jobs}/${name}?propagationPolicy=Background`, 404);
  }
}
