// The coordinator's Job, and what it may do.
import { PLAN_FILE, type ScanModel, type Site } from "../model";
import { asLabel, nonEmpty, POD_USER } from "../pods";
import { resolveScheduling } from "../scheduling";
import { runtimeVolume, trustedContainer } from "./jobs";

const PLAN_FOLDER = "/croft/plan";

/** The coordinator's exit status when the run has failed, and there is nothing to resume. */
export const RUN_FAILED = 42;
/** The seconds that the coordinator has, past the run's timeout, to record it. */
const GRACE = 600;

export const COORDINATOR_RULES = [
  { apiGroups: ["batch"], resources: ["jobs"], verbs: ["create", "get", "delete"] },
  { apiGroups: [""], resources: ["pods"], verbs: ["list"] },
];

/** `name` is that of its service account and of the plan's ConfigMap, and `timeout` is the run's, in seconds. */
export function coordinatorJobSpec(scan: ScanModel, site: Site, name: string, timeout: number): object {
  const { coordinator = {} } = scan;
  const job = { valueFrom: { fieldRef: { fieldPath: "metadata.labels['batch.kubernetes.io/job-name']" } } };
  const mount = { name: "croft-plan", mountPath: PLAN_FOLDER, readOnly: true };
  const container = trustedContainer(site, { action: "coordinate", plan: `${PLAN_FOLDER}/${PLAN_FILE}` }, [mount], {
    JOB_NAME: job,
  });
  return {
    backoffLimit: 6,
    activeDeadlineSeconds: timeout + GRACE,
    // Two coordinators of one run must never overlap.
    podReplacementPolicy: "Failed",
    podFailurePolicy: {
      rules: [
        { action: "FailJob", onExitCodes: { operator: "In", values: [RUN_FAILED] } },
        { action: "Ignore", onPodConditions: [{ type: "DisruptionTarget", status: "True" }] },
      ],
    },
    template: {
      metadata: {
        labels: { ...scan.labels, "croft/scan": asLabel(scan.name), "croft/job-type": "coordinator" },
        annotations: { "sidecar.istio.io/inject": "false" },
      },
      spec: nonEmpty({
        // With the scan's affinity it would be as unschedulable as the Jobs that it is to report on.
        ...resolveScheduling({ tolerations: scan.tolerations }, coordinator),
        nodeSelector: coordinator.nodeSelector,
        restartPolicy: "Never",
        serviceAccountName: name,
        enableServiceLinks: false,
        imagePullSecrets: site.imagePullSecrets,
        securityContext: POD_USER,
        containers: [{ ...container, ...nonEmpty({ resources: coordinator.resources }) }],
        volumes: [runtimeVolume(site), { name: mount.name, configMap: { name } }],
      }),
    },
  };
}
