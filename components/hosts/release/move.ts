// A release on another server than the last. The service's certificates and data go there first.
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import type { Client } from "ssh2";
import { MINUTE, SECOND } from "../../core/duration";
import { CroftError, messageOf } from "../../core/errors";
import { formatRefusal } from "../../core/pulumi/holdings";
import { PROXY_UNIT } from "../base/routes";
import { commandLine } from "../formats";
import { bareMove, LIFT_PROTECTION, MOVING_DOC } from "../moves";
import { labelOf, slotOf } from "../slot";
import { connect } from "../ssh/connect";
import { type Job, run } from "../ssh/jobs";
import { expectSuccess, showNotices, splitFacts } from "../ssh/output";
import type { ReleaseProps } from "./props";
import { RELEASE_TIMEOUT, stagingOf } from "./provider";

/** What is in a slot's folder, and is no service's data: its marks, the file system's own folder, and the proxy's. */
const notData = ({ files }: ReleaseProps): string[] => [
  ...[".croft", "lost+found"],
  ...(Object.values(files).some(({ restarts }) => restarts === PROXY_UNIT) ? ["caddy"] : []),
];
/** In the slot's folder, until it is whole. */
const INCOMING = ".croft/incoming";

const isMove = (olds: Partial<ReleaseProps>, news: ReleaseProps): boolean =>
  olds.server !== undefined && olds.server !== news.server;

const movesData = (olds: Partial<ReleaseProps>, news: ReleaseProps): boolean =>
  isMove(olds, news) && Boolean(news.data) && olds.data !== false;

/** The inventory refuses first, but it is stored before a move that may fail. Only this knows where the data is. */
export function refuseBareMove(olds: Partial<ReleaseProps>, news: ReleaseProps): void {
  if (!news.data || !movesData(olds, news)) return;
  const { service, place, movedFrom } = news.data;
  // A host of format version 1 may have data outside its volume.
  const early = {
    message: `The service "${service}" cannot move yet, as an earlier version of Croft deployed it.`,
    fix: `${LIFT_PROTECTION}. Then move it with "movedFrom". ${MOVING_DOC}`,
  };
  if (!olds.data) throw new CroftError(formatRefusal(early));
  if (olds.data.place !== movedFrom) throw new CroftError(formatRefusal(bareMove(service, olds.data.place, place)));
}

/** Runs one part of `move.sh`, and returns the value that it reports. */
async function act(on: ReleaseProps, part: string, what: string, more: Partial<Job> = {}): Promise<string> {
  const values = { PART: part, NOT_DATA: notData(on), INCOMING, ...more.values };
  const outcome = await run(on, { folder: __dirname, script: "move.sh", timeout: RELEASE_TIMEOUT, ...more, values });
  expectSuccess(what, outcome, on.secrets);
  showNotices(labelOf(on), outcome, on.secrets);
  return splitFacts(outcome.output).facts(part)[0]?.[0] ?? "";
}

/** With them, the new place answers over HTTPS as soon as a name points to it. Without them, it orders its own. */
async function copyCertificates(from: ReleaseProps, to: ReleaseProps): Promise<void> {
  const { domains = [] } = to;
  if (domains.length === 0) return;
  const brief = { ...from, connectTimeout: Math.min(from.connectTimeout, 10 * SECOND) };
  const job = { values: { DOMAINS: domains }, readOnly: true, timeout: MINUTE };
  const archive = await act(brief, "pack_certificates", `read the certificates on ${from.server}`, job);
  if (archive) await act(to, "unpack_certificates", `bring the certificates to ${to.server}`, { files: { archive } });
}

/** Streams the folder through this machine, so the servers need no access to each other. */
async function copyData(from: ReleaseProps, to: ReleaseProps): Promise<void> {
  const clients: Client[] = [];
  const tar = async (on: ReleaseProps, folder: string, words: string[]) => {
    const client = await connect(on);
    clients.push(client);
    const options = ["--numeric-owner", "--xattrs", "--xattrs-include=*", "--acls", `--directory=${folder}`];
    const channel = await promisify(client.exec.bind(client))(commandLine(["tar", ...options, ...words]));
    const ended = Promise.all([once(channel, "close"), text(channel.stderr)]).then(([[status], said]) => {
      if (status !== 0)
        throw new CroftError(`Cannot copy the data, at ${on.server}: ${said || "the connection was lost"}`);
    });
    // The other side may fail before this is awaited.
    ended.catch(() => undefined);
    return { channel, ended };
  };
  try {
    const receiver = await tar(to, `${slotOf(to).data}/${INCOMING}`, ["--extract", "--same-permissions"]);
    const excluded = [...new Set([from, to].flatMap(notData))].map((name) => `--exclude=./${name}`);
    const sender = await tar(from, slotOf(from).data, ["--create", "--sparse", "--anchored", ...excluded, "."]);
    sender.channel.pipe(receiver.channel).resume();
    await Promise.all([sender.ended, receiver.ended]);
  } finally {
    for (const client of clients) client.end();
  }
}

/** The service is down from its stop at the old place until its release at the new one. The old data is only read. */
async function withData<T>(from: ReleaseProps, to: ReleaseProps, release: () => Promise<T>): Promise<T> {
  const bytes = await act(from, "measure", `measure the data on ${from.server}`);
  await act(to, "make_room", `prepare ${to.server}`, { ...stagingOf(to), values: { BYTES: bytes } });
  try {
    await act(from, "freeze", `stop the service on ${from.server}`);
    await copyData(from, to);
    await act(to, "settle", `put the data in place on ${to.server}`);
    const released = await release();
    console.warn(`${labelOf(to)}: Its data was copied from ${from.server}, and it is serving here now.`);
    return released;
  } catch (error) {
    const back = await act(from, "thaw", `start the service on ${from.server} again`).then(
      () => `The service has not moved. It is serving on ${from.server} again, with all its data.`,
      messageOf,
    );
    throw new CroftError(`${messageOf(error)}\n${back}`);
  }
}

/** Runs `release`, after all that a change of the server needs. */
export async function moving<T>(olds: ReleaseProps, news: ReleaseProps, release: () => Promise<T>): Promise<T> {
  if (!isMove(olds, news) || olds.renderTo !== undefined || news.renderTo !== undefined) return release();
  await copyCertificates(olds, news).catch((error: unknown) => console.warn(messageOf(error)));
  return movesData(olds, news) ? withData(olds, news, release) : release();
}
