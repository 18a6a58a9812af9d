// The repositories that a service has.
import * as pulumi from "@pulumi/pulumi";
import { CroftError, refuse } from "../../core/errors";
import { withhold } from "../../core/withheld";
import type { HostGroup } from "../../hosts/group";
import { DEFAULT_DATA_SIZE } from "../../hosts/placement";
import type { HostConfig } from "../../hosts/schema";
import type { Server } from "../../hosts/shared/server";
import { slotFor } from "../../hosts/slot";
import { hasBackupVolume } from "../../hosts/volume-plan";
import { keysOf } from "../../s3/access";
import type { S3Bucket } from "../../s3/bucket";
import { NEEDS_KEYS, NEEDS_TLS } from "./bucket";
import type { BackupBucket, HostBackups, ServiceData } from "./engine";
import { declareKeys } from "./keys";
import { type BackupPlan, planBackups } from "./plan";
import { restic } from "./restic";

export interface BackupArgs {
  subject: string;
  group: HostGroup;
  config: HostConfig;
  server: Server | undefined;
  data: ServiceData;
}

const EXPIRES =
  "backs up with temporary keys, which its hosts cannot renew. Once they expire, backups to the bucket fail until " +
  "pulumi up delivers new keys. Give it permanent keys under backup.credentials.";

function valuesOf(subject: string, bucket: S3Bucket, own: BackupPlan["credentials"]): BackupBucket {
  const refusal = ({ message, fix }: { message: string; fix: string }): CroftError =>
    new CroftError(`${subject} cannot back up to "${bucket.componentName}": it ${message}\n    fix: ${fix}`);
  const { ca, credentials: shared } = bucket.access;
  const credentials = own ? keysOf(own) : shared;
  for (const keys of [credentials, shared, bucket.managementAccess().credentials]) if (keys) withhold(keys.secretKey);
  if (!bucket.retained)
    throw refusal({ message: "would be deleted with the stack", fix: 'give it onDelete: "retain"' });
  if (!credentials) throw refusal(NEEDS_KEYS);
  const endpoint = bucket.access.endpoint.apply((known) => {
    if (known.tls === "none") throw refusal(NEEDS_TLS);
    return known;
  });
  // A line break would begin a new setting in pgBackRest's config.
  const oneLine = (key: string): string => {
    if (/\p{Cc}/u.test(key)) throw refusal({ message: "has a key with a line break", fix: "remove the line break" });
    return key;
  };
  const sessionToken = credentials.sessionToken?.apply((token) => {
    // A warning on a resource waits until that is registered, and would hold back the error that keeps it from being.
    if (token) void pulumi.log.warn(`${subject} ${EXPIRES}`);
    return oneLine(token);
  });
  const { url, host, port, region, accessStyle, tls } = endpoint;
  return {
    ...{ url, host, port: port.apply(String), region, accessStyle, tls, ca },
    bucket: bucket.bucketName,
    accessKey: credentials.accessKey.apply(oneLine),
    secretKey: credentials.secretKey.apply(oneLine),
    ...(sessionToken && { sessionToken }),
  };
}

/** Undefined where the service has its backups turned off. */
export function declareBackups(name: string, args: BackupArgs, parent: pulumi.Resource): HostBackups | undefined {
  const { subject, group, config, server, data } = args;
  const plan = planBackups(config, group.settings.hosts?.backup);
  if (!plan.enabled) return undefined;
  const bucket = group.backupBucket(config.name);
  const local = server ? server.nodes.host.volumes.backup !== undefined : hasBackupVolume(config, group.settings);
  // A server with no volume at all has a refusal of its own.
  if (!local && !bucket && (!server || server.nodes.host.volumes.data)) {
    const fix = `give its ${server ? "server a backupSize" : "group a backup volume"} or a bucket, or set backup.enabled to false`;
    refuse(subject, [{ path: ["backup"], message: "has no backup volume or bucket to write to", fix }]);
  }
  const keys = declareKeys(name, { group, config, server, revision: plan.keyRevision }, parent);
  const heartbeatUrl = plan.heartbeatUrl && pulumi.secret(plan.heartbeatUrl);
  return {
    plan: { ...plan, heartbeatUrl },
    slot: slotFor(config),
    service: config.name,
    ...keys,
    data,
    engine: data.engine === "restic" ? restic(data.container) : data.engine,
    dataSize: server?.dataSize ?? config.dataSize ?? DEFAULT_DATA_SIZE,
    local,
    s3: bucket && valuesOf(subject, bucket, plan.credentials),
  };
}
