// What a Job's status and its pods' say, in words.
interface Condition {
  type: string;
  status: string;
  reason?: string;
  message?: string;
}

interface ContainerStatus {
  name: string;
  state?: {
    running?: object;
    waiting?: { reason?: string; message?: string };
    terminated?: { exitCode: number; reason?: string; message?: string };
  };
}

export interface LiveJob {
  metadata: { name: string; uid: string; creationTimestamp: string };
  status?: { conditions?: Condition[] };
}

export interface LivePod {
  metadata: { uid: string; creationTimestamp: string };
  status?: {
    phase?: string;
    reason?: string;
    message?: string;
    conditions?: Condition[];
    initContainerStatuses?: ContainerStatus[];
    containerStatuses?: ContainerStatus[];
  };
}

const containersOf = ({ status }: LivePod): ContainerStatus[] => [
  ...(status?.initContainerStatuses ?? []),
  ...(status?.containerStatuses ?? []),
];

const holding = (conditions: Condition[] = [], type: string, status = "True"): Condition | undefined =>
  conditions.find((condition) => condition.type === type && condition.status === status);

const newest = (pods: readonly LivePod[]): LivePod | undefined =>
  pods.toSorted((a, b) => a.metadata.creationTimestamp.localeCompare(b.metadata.creationTimestamp)).at(-1);

export const hasEnded = ({ status }: LiveJob): boolean =>
  ["Complete", "Failed"].some((type) => holding(status?.conditions, type));

export const isRunning = (pods: readonly LivePod[]): boolean =>
  pods.flatMap(containersOf).some(({ state }) => state?.running);

/** Changes whenever a pod appears or a container ends. */
export function stageOf(pods: readonly LivePod[]): string {
  return `${pods.length} ${pods.flatMap(containersOf).filter(({ state }) => state?.terminated).length}`;
}

function causeIn(pod: LivePod | undefined): string | undefined {
  const { name, state } = (pod && containersOf(pod).find(({ state }) => state?.terminated?.exitCode)) ?? {};
  if (!state?.terminated) return pod?.status?.message ?? pod?.status?.reason;
  const { exitCode, reason = "Error", message = "" } = state.terminated;
  return `${name} ended with status ${exitCode}${reason === "Error" ? "" : ` (${reason})`}. ${message.trim().slice(-1000)}`.trim();
}

/** Undefined unless the Job has failed. */
export function failureOf({ status }: LiveJob, pods: readonly LivePod[]): string | undefined {
  const failed = holding(status?.conditions, "Failed");
  if (!failed) return undefined;
  if (failed.reason === "DeadlineExceeded") return "it ran past its timeout";
  return causeIn(newest(pods)) ?? `${failed.reason}: ${failed.message}`;
}

/** Why nothing runs. Undefined where there is no pod to tell. */
export function pendingReasonOf(pods: readonly LivePod[]): string | undefined {
  const pod = newest(pods);
  if (!pod) return undefined;
  const unscheduled = holding(pod.status?.conditions, "PodScheduled", "False");
  if (unscheduled) return `no node fits it: ${unscheduled.message}`;
  const { name, state } = containersOf(pod).find(({ state }) => state?.waiting?.message) ?? {};
  if (state?.waiting) return `${name} cannot start: ${state.waiting.reason}: ${state.waiting.message}`;
  return causeIn(pod) ?? "its pod does not start, as when a volume is missing";
}
