// First contact with a server, the growth of its file systems, and their unmounting before the volumes are detached.
import { randomUUID } from "node:crypto";
import type { dynamic } from "@pulumi/pulumi";
import { MINUTE, SECOND } from "../../core/duration";
import { changedKeys } from "../../core/provider";
import { canonicalJson } from "../../core/values";
import { envFile, mountUnit, mountUnitName } from "./formats";
import type { SetupProps } from "./props";
import { ConnectError, expectSuccess, type Job, run } from "./ssh";
import { MOUNT_POINTS } from "./workload";

/** How long a host has to answer before it is taken for dead. */
const LAST_CALL = 30 * SECOND;

function job(script: string, { serverId, volumes }: SetupProps, files: Job["files"] = {}): Job {
  const settings = envFile({
    SERVER_ID: serverId,
    DEVICES: volumes.map(({ device }) => device),
    SIZES: volumes.map(({ size }) => size),
    MOUNT_POINTS: volumes.map(({ role }) => MOUNT_POINTS[role]),
    MOUNT_UNITS: volumes.map(({ role }) => mountUnitName(role)),
  });
  return { script, files: { ...files, "job.env": settings }, timeout: 30 * MINUTE };
}

async function setUp(props: SetupProps, firstContact: boolean): Promise<void> {
  if (props.renderTo !== undefined) return;
  const units = props.volumes.map(({ role, device }) => [mountUnitName(role), mountUnit(role, device).content]);
  const files = { ...Object.fromEntries(units), host_key: props.hostPrivateKey };
  // An earlier try may have replaced the key already, so first contact accepts both.
  const options = firstContact ? { hostKeys: [props.bootstrapKey, props.hostKey], booting: true } : {};
  expectSuccess(`set up ${props.server}`, await run(props, job("setup.sh", props, files), options));
}

const attached = ({ volumes }: SetupProps): string => canonicalJson(volumes.map(({ role, id }) => [role, id]));

export const provider: dynamic.ResourceProvider<SetupProps, SetupProps> = {
  async diff(_id, olds, news) {
    // An unknown value counts as another, which is what puts this delete before those of the attachments and the server.
    const moved = !Array.isArray(news.volumes) || attached(olds) !== attached(news);
    const replaces = [...changedKeys(olds, news, ["serverId"]), ...(moved ? ["volumes"] : [])];
    const keys = ["server", "address", "hostKey", "clientKey", "connectTimeout", "renderTo", "volumes"] as const;
    return { changes: replaces.length + changedKeys(olds, news, keys).length > 0, replaces, deleteBeforeReplace: true };
  },

  async create(props) {
    await setUp(props, true);
    return { id: randomUUID(), outs: props };
  },

  async update(_id, olds, news) {
    await setUp(news, olds.renderTo !== undefined);
    return { outs: news };
  },

  async delete(_id, props) {
    if (props.renderTo !== undefined || props.volumes.length === 0) return;
    try {
      const outcome = await run(props, job("unmount.sh", props), {
        patience: Math.min(props.connectTimeout, LAST_CALL),
      });
      expectSuccess(`unmount the volumes of ${props.server}, so they stay attached`, outcome);
    } catch (error) {
      // A dead server must still be replaceable, and another key means that another server holds the address by now.
      if (!(error instanceof ConnectError) || error.failure === "refused") throw error;
      console.warn(`${props.server} does not answer as itself, so its volumes are detached without an unmount.`);
    }
  },
};
