// What holds data is protected, and backed up.
import {
  at,
  croftKind,
  hcloudKind,
  kubernetesKind,
  listAt,
  type Resource,
  textAt,
  UNKNOWN,
} from "../../components/core/planned";
import { BACKUP_SECRETS, BACKUP_SETTINGS } from "../../components/services/backup/workload";
import { type Rule, type Violation, where } from "../rule";
import { hostFile, hostSetting } from "../workloads";

const BACKUP_LABEL = "croft/backup";

const isCroftVolume = ({ props }: Resource): boolean =>
  at(props, "labels", "croft/service") !== undefined && /-\d+-(data|backup)$/.test(textAt(props, "name") ?? "");

export const protectedVolumes: Rule = {
  name: "protected-volumes",
  description: "Data volumes are protected from deletion.",
  lenient: "advisory",
  check(resource) {
    const { props, protect } = resource;
    const message = "A change to the program could delete it, with its data.";
    if (hcloudKind(resource) === "Volume") {
      const fix = isCroftVolume(resource) ? 'remove "protect: false"' : "set deleteProtection, or the option protect";
      return where(!protect && !at(props, "deleteProtection"), message, fix);
    }
    const kind = kubernetesKind(resource);
    const policy = at(props, "spec", "persistentVolumeClaimRetentionPolicy");
    const drops = at(policy, "whenDeleted") === "Delete" || at(policy, "whenScaled") === "Delete";
    return [
      ...where(!protect && /^PersistentVolume(Claim)?$/.test(kind ?? ""), message, "give it the option protect: true"),
      ...where(kind === "StatefulSet" && drops, message, "set its persistentVolumeClaimRetentionPolicy to Retain"),
    ];
  },
};

/** Croft cannot see what backs up another's volume, so its owner says so in a label. */
function declaredBackup(resource: Resource, accepted: readonly string[]): Violation[] {
  const { props } = resource;
  const kind = kubernetesKind(resource);
  const holdsData =
    (hcloudKind(resource) === "Volume" && !isCroftVolume(resource)) ||
    kind === "PersistentVolumeClaim" ||
    (kind === "StatefulSet" && listAt(props, "spec", "volumeClaimTemplates").length > 0);
  const label = at(props, ...(kind ? ["metadata"] : []), "labels", BACKUP_LABEL);
  return where(
    holdsData && label !== UNKNOWN && !accepted.includes(String(label)),
    `Nothing says that its data has a backup that is ${accepted.join(" or ")}.`,
    `back it up, and label it ${BACKUP_LABEL}: ${accepted.at(-1)}`,
  );
}

export function backupRules(): Rule[] {
  /** `judge` gets the release of each server with a data volume, which Pulumi shows after that server's setup. */
  function onStatefulHosts(
    judge: (release: Resource, servers: string[]) => Violation[],
  ): (resource: Resource) => Violation[] {
    const stateful = new Set<string>();
    return (resource) => {
      const server = textAt(resource.props, "server") ?? "";
      if (croftKind(resource) === "HostSetup" && listAt(resource.props, "volumes").length > 0) stateful.add(server);
      return croftKind(resource) === "HostRelease" && stateful.has(server) ? judge(resource, [...stateful]) : [];
    };
  }
  const hasNone = (release: Resource): boolean => hostFile(release, BACKUP_SETTINGS) === undefined;
  const any = onStatefulHosts((release) =>
    where(
      hasNone(release),
      "Its data volume has no backups.",
      'remove "backup.enabled: false", or make the service stateless',
    ),
  );
  const offSite = onStatefulHosts((release, servers) => {
    const repositories = hostSetting(release, BACKUP_SETTINGS, "REPOSITORIES");
    const store = hostSetting(release, BACKUP_SECRETS, "S3_URL");
    const own = servers.find((server) => store?.includes(`//s3.${server}.`));
    return [
      ...where(
        hasNone(release) || repositories?.includes("'s3'") === false,
        "Its data has no backup outside its Hetzner project.",
        "add { type: backup_s3, bucket: NAME } to providers; in a program, give its HostGroup a backupBucket",
      ),
      ...where(own, `Its backup bucket is on ${own}, in the same stack.`, "use a bucket at another provider"),
    ];
  });
  return [
    {
      name: "backups",
      description: "Each stateful service has a backup.",
      lenient: "advisory",
      check: (resource) => [...any(resource), ...declaredBackup(resource, ["local", "off-site"])],
    },
    {
      name: "off-site-backups",
      description: "Each stateful service has an off-site backup.",
      lenient: "disabled",
      check: (resource) => [...offSite(resource), ...declaredBackup(resource, ["off-site"])],
    },
  ];
}
