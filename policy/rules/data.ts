// What holds data is protected, and backed up.
import { at, hcloudKind, kubernetesKind, listAt, type Resource, UNKNOWN } from "../../components/core/planned";
import { isHostVolume } from "../../components/hosts/state";
import { plannedRelease, type PlannedStore, plannedStore } from "../../components/services/state";
import { type Rule, type Violation, where } from "../rule";

const BACKUP_LABEL = "croft/backup";

export const protectedVolumes: Rule = {
  name: "protected-volumes",
  description: "Data volumes are protected from deletion.",
  lenient: "advisory",
  check(resource) {
    const { props, protect } = resource;
    const message = "A change to the program could delete it, with its data.";
    if (hcloudKind(resource) === "Volume") {
      const fix = isHostVolume(resource) ? 'remove "protect: false"' : "set deleteProtection, or the option protect";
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
    (hcloudKind(resource) === "Volume" && !isHostVolume(resource)) ||
    kind === "PersistentVolumeClaim" ||
    (kind === "StatefulSet" && listAt(props, "spec", "volumeClaimTemplates").length > 0);
  const label = at(props, ...(kind ? ["metadata"] : []), "labels", BACKUP_LABEL);
  return where(
    holdsData && label !== UNKNOWN && !accepted.includes(String(label)),
    `It is not labelled as having a backup that is ${accepted.join(" or ")}.`,
    `back it up, and label it ${BACKUP_LABEL}: ${accepted.at(-1)}`,
  );
}

export const backups: Rule = {
  name: "backups",
  description: "Each stateful service has a backup.",
  lenient: "advisory",
  check: (resource) => [
    ...where(
      plannedRelease(resource)?.backups()?.repositories.length === 0,
      "Its data has no backups.",
      'remove "backup.enabled: false", or make the service stateless',
    ),
    ...declaredBackup(resource, ["local", "off-site"]),
  ],
};

export function offSiteBackups(): Rule {
  const stores: PlannedStore[] = [];
  return {
    name: "off-site-backups",
    description: "Each stateful service has an off-site backup.",
    lenient: "disabled",
    check(resource) {
      const store = plannedStore(resource);
      if (store) stores.push(store);
      const { repositories, url = "" } = plannedRelease(resource)?.backups() ?? {};
      const own = stores.find((it) => it.serves(url));
      return [
        ...where(
          repositories && !repositories.includes("s3"),
          "Its data has no backup outside its Hetzner project.",
          "add { type: backup_s3, bucket: NAME } to providers; in a program, give its HostGroup a backupBucket",
        ),
        ...where(
          own,
          `Its backup bucket is in the service "${own?.service}" of the same stack.`,
          "use a bucket at another provider",
        ),
        ...declaredBackup(resource, ["off-site"]),
      ];
    },
  };
}
