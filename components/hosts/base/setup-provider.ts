// First contact with a server, a new SSH key's way in, the growth of its file systems, and their unmounting before the volumes are detached.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { dynamic } from "@pulumi/pulumi";
import { utils } from "ssh2";
import { MINUTE, SECOND } from "../../core/duration";
import { CroftError } from "../../core/errors";
import { changedKeys, hasUnknown } from "../../core/pulumi/provider";
import { canonicalJson } from "../../core/values";
import { type ApiAccess, HetznerApi } from "../hetzner/api";
import { ConnectError } from "../ssh/connect";
import { noteGone } from "../ssh/gone";
import { type Job, run } from "../ssh/jobs";
import { expectSuccess, showNotices } from "../ssh/output";
import type { Target } from "../ssh/target";
import { mountSettings, mountUnit, mountUnitName, type VolumeRole } from "./mounts";
import { NETWORK_UNIT } from "./network";

export interface SetupProps extends Target {
  /** The public host key from user data, which only first contact accepts. */
  bootstrapKey: string;
  hostPrivateKey: string;
  /** `hosts.keyRevision`, or an empty text. Format version 1 has none, and no step that would revoke its key. */
  keyRevision?: string;
  /** The size is in GB. */
  volumes: { role: VolumeRole; id: string; device: string; size: number }[];
  /** The files that keep the private address up, by path. */
  network?: Record<string, string>;
  /** A new time means that the volumes were unmounted. */
  stoppedAt?: string;
  /** For asking whether the server is still there. Format version 1 has none. */
  api?: ApiAccess;
}

/** How long a host has to answer before it is taken for dead. */
const DEAD_AFTER = 30 * SECOND;
/** How long Hetzner has to answer. */
const ASKING = 5 * SECOND;

function job(script: string, { volumes, network = {} }: SetupProps): Job {
  const values = {
    DEVICES: volumes.map(({ device }) => device),
    SIZES: volumes.map(({ size }) => size),
    NETWORK_UNIT,
    NETWORK_FILES: Object.keys(network),
    ...mountSettings(volumes.map(({ role }) => role)),
  };
  return { folder: __dirname, script, values, timeout: 30 * MINUTE };
}

function publicKeyOf(privateKey: string): string {
  const key = utils.parseKey(privateKey);
  if (key instanceof Error) throw key;
  return `${key.type} ${key.getPublicSSH().toString("base64")}\n`;
}

async function setUp(news: SetupProps, olds?: SetupProps): Promise<void> {
  if (news.renderTo !== undefined) return;
  const props = { ...news, earlierKeys: [...(olds ? [olds.clientKey] : []), ...(news.earlierKeys ?? [])] };
  const loginKeys = [...props.earlierKeys, props.clientKey].map(publicKeyOf).join("");
  const units = props.volumes.map(({ role, device }) => [mountUnitName(role), mountUnit(role, device).content]);
  const files = { ...Object.fromEntries(units), host_key: props.hostPrivateKey, login_keys: loginKeys };
  const booting = !olds || olds.renderTo !== undefined;
  // An earlier try may have replaced the key already, so the new one is accepted too.
  const options = { hostKeys: [booting ? props.bootstrapKey : olds.hostKey, props.hostKey], booting };
  const outcome = await run(props, { ...job("setup.sh", props), files, hostFiles: props.network }, options);
  expectSuccess(`set up ${props.server}`, outcome);
  showNotices(props.server, outcome, []);
}

/** Undefined where Hetzner cannot say, as with a token that was replaced since. The host's own silence then decides. */
async function statusAtHetzner({ api, serverId, renderTo }: SetupProps): Promise<string | undefined> {
  if (!api || renderTo !== undefined) return undefined;
  const status = new HetznerApi(api, 0).statusOf(Number(serverId)).catch(() => undefined);
  return Promise.race([status, sleep(ASKING, undefined, { ref: false })]);
}

/** The commands, and the deletion of this step, reach the host by these. */
const LOGIN_KEYS = ["server", "address", "hostKey", "clientKey", "connectTimeout", "renderTo", "jump"] as const;

const attached = ({ volumes }: SetupProps): string => canonicalJson(volumes.map(({ role, id }) => [role, id]));

export const provider: dynamic.ResourceProvider<SetupProps, SetupProps> = {
  async diff(_id, olds, news) {
    if (olds.keyRevision === undefined && news.keyRevision) {
      throw new CroftError(
        `The SSH key of ${news.server} cannot rotate yet, as an earlier version of Croft deployed it.\n` +
          "    fix: run pulumi up once without hosts.keyRevision, and then again with it",
      );
    }
    // An unknown value counts as another, which is what puts this delete before those of the attachments and the server.
    const moved = !Array.isArray(news.volumes) || attached(olds) !== attached(news);
    const replaces = [...changedKeys(olds, news, ["serverId"]), ...(moved ? ["volumes"] : [])];
    const keys = [...LOGIN_KEYS, "keyRevision", "volumes", "network", "stoppedAt"] as const;
    // A preview does not know what a provider's own settings leave out.
    const changed = changedKeys(olds, news, hasUnknown(news.api) ? keys : [...keys, "api" as const]);
    return { changes: replaces.length + changed.length > 0, replaces, deleteBeforeReplace: true };
  },

  async create(props) {
    await setUp(props);
    return { id: randomUUID(), outs: props };
  },

  async update(_id, olds, news) {
    await setUp(news, olds);
    return { outs: news };
  },

  // The step stays in the state, so that its replacement shows in the plan as that of its server does.
  async read(id, props) {
    if (props && (await statusAtHetzner(props)) === "gone") noteGone(props);
    return { id, props };
  },

  async delete(_id, props) {
    if (props.renderTo !== undefined || props.volumes.length === 0) return;
    const status = await statusAtHetzner(props);
    if (status === "off") console.warn(`${props.server} is off, so its volumes are detached without an unmount.`);
    if (status === "off" || status === "gone") return;
    try {
      const outcome = await run(props, job("unmount.sh", props), {
        timeout: Math.min(props.connectTimeout, DEAD_AFTER),
      });
      expectSuccess(`unmount the volumes of ${props.server}, so they stay attached`, outcome);
    } catch (error) {
      // A dead server must still be replaceable, and another key means that another server holds the address by now.
      if (!(error instanceof ConnectError) || !["unreachable", "wrong-key"].includes(error.failure)) throw error;
      console.warn(
        `${props.server} is unreachable or has another host key, so its volumes are detached without an unmount.`,
      );
    }
  },
};
