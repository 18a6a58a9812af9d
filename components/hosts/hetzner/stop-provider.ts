// Stops a host's service, and changes its server's type. Hetzner's provider would cut the power with no warning, and
// leave it off after a refusal.
import type { dynamic } from "@pulumi/pulumi";
import { MINUTE } from "../../core/duration";
import { CroftError, messageOf } from "../../core/errors";
import { mountSettings } from "../base/mounts";
import { run } from "../ssh/jobs";
import { expectSuccess } from "../ssh/output";
import type { Login } from "../ssh/target";
import { type ApiAccess, HetznerApi } from "./api";

export interface Resize {
  serverId: number;
  keepDisk?: boolean;
  api: ApiAccess;
}

/** This step comes before its server, so it cannot take the server's id from there. */
export interface StopProps extends Login {
  serverType: string;
  /** Set where the server has another type, and is not about to be rebuilt. */
  resize?: Resize;
}

interface StopState {
  serverType: string;
  /** The steps that mount and start take this as an input, so they run again after each stop. */
  stoppedAt: string;
}

async function onHost(props: StopProps, script: string, what: string): Promise<void> {
  if (props.renderTo !== undefined) return;
  expectSuccess(what, await run(props, { folder: __dirname, script, values: mountSettings(), timeout: 30 * MINUTE }));
}

/** Hetzner refuses an action until the one before it has ended, so this waits. */
async function powerOn(api: HetznerApi, id: number): Promise<void> {
  if ((await api.server(id)).status !== "running") await api.act(`servers/${id}`, "poweron");
}

/** Brings the service back after a failure, and says how that went. */
async function recover(props: StopProps, api: HetznerApi, id: number): Promise<string> {
  let type: string;
  try {
    await powerOn(api, id);
    type = (await api.server(id)).server_type.name;
  } catch (error) {
    return `It may be off, and cannot be powered on: ${messageOf(error)}. Power it on in Hetzner's console.`;
  }
  return onHost(props, "resume.sh", "start its service again").then(
    () => `It is serving again, as a ${type}.`,
    messageOf,
  );
}

async function resize(props: StopProps, { serverId: id, keepDisk, api: access }: Resize): Promise<void> {
  const { server, serverType } = props;
  const api = new HetznerApi(access);
  const refusal = (error: unknown): string => `Cannot change ${server} to the type ${serverType}: ${messageOf(error)}`;
  const { status } = await api.server(id).catch((error: unknown) => {
    throw new CroftError(`${refusal(error)}\n    fix: check HCLOUD_TOKEN or hcloud:token, and run this again`);
  });
  if (status !== "off") await onHost(props, "stop.sh", `stop ${server}, so it keeps its server type`);
  try {
    if (status !== "off") await api.act(`servers/${id}`, "poweroff");
    await api.act(`servers/${id}`, "change_type", { server_type: serverType, upgrade_disk: !keepDisk });
    await powerOn(api, id);
  } catch (error) {
    const fix = "set hetznerInstanceType back, choose another type, or try again later";
    throw new CroftError(`${refusal(error)}\n${await recover(props, api, id)}\n    fix: ${fix}`);
  }
}

async function apply(props: StopProps, stoppedAt: string): Promise<StopState> {
  if (props.resize) await resize(props, props.resize);
  return { serverType: props.serverType, stoppedAt };
}

const now = (): string => new Date().toISOString();

export const provider: dynamic.ResourceProvider<StopProps, StopState> = {
  diff: async (_id, olds, news) => ({ changes: olds.serverType !== news.serverType || news.resize !== undefined }),
  create: async (props) => ({ id: props.server, outs: await apply(props, props.resize ? now() : "never") }),
  update: async (_id, _olds, news) => ({ outs: await apply(news, now()) }),
};
