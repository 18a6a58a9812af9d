// `croft releases` and `croft rollback`.
import { CroftError } from "../../components/core/errors";
import { JOBS, labelOf } from "../../components/hosts/commands";
import { rollbackJob, withTag } from "../../components/services/commands";
import type { StackHost } from "../../components/services/state";
import { raiseExit } from "../exits";
import { announce } from "../progress";
import { pulumi } from "../stack";
import { printable, printJson, printTable } from "../table";
import { onEach, runOn } from "./job";
import { inTurn } from "./maintain";
import { chooseService, readHosts, selectHosts, type Selection, servicesAmong } from "./select";

export interface Release {
  release: number;
  time: string;
  image?: string;
  /** Set while a rollback holds. */
  rolledBackFrom?: string;
}

/** Newest first, which is the one that serves. Where the host cannot say, it sets the exit status. */
async function releasesOf(host: StackHost): Promise<Release[]> {
  const { status, text, facts } = await runOn(host, JOBS.releases);
  if (status !== 0) console.error(printable(`${labelOf(host)}: ${text}`));
  raiseExit(status);
  return facts("release").map(([number, time = "", image, left]) => ({
    release: Number(number),
    time,
    image: image || undefined,
    rolledBackFrom: left || undefined,
  }));
}

export async function releases(name: string | undefined, options: Selection): Promise<void> {
  const lists = await onEach(servicesAmong(selectHosts(name, options)), async (host) =>
    (await releasesOf(host)).map((one, index) => ({ host, ...one, current: index === 0 })),
  );
  const rows = lists.flat();
  if (options.json)
    return printJson(rows.map(({ host: { service, server }, ...row }) => ({ service, server, ...row })));
  printTable(
    ["SERVER", "RELEASE", "TIME", "IMAGE", "NOTE"],
    rows.map(({ host, release, time, image, current, rolledBackFrom }) => {
      const notes = [current && "current", rolledBackFrom && `rolled back from ${rolledBackFrom}`];
      return [labelOf(host), release, time, image, notes.filter(Boolean).join(", ")];
    }),
  );
}

/** The image that `to` names, by a release's number or a tag. Without it, the last one that no rollback has left. */
export function rollbackTarget(kept: readonly Release[], to: string | undefined): string {
  const hold = kept[0]?.rolledBackFrom;
  const left = kept.flatMap(({ image, rolledBackFrom }) => [rolledBackFrom, hold && rolledBackFrom === hold && image]);
  // A rebuilt server has no release of the image that was left.
  const images = [...kept.map(({ image }) => image), hold];
  const target =
    to === undefined
      ? images.find((image) => image !== images[0] && !left.includes(image))
      : (kept.find(({ release }) => String(release) === to)?.image ??
        images.find((image) => image === to || (image && image === withTag(image, to))));
  if (target) return target;
  const what = to === undefined ? "earlier image that was not already rolled back" : `release or tag ${to}`;
  const known = kept.map(({ release, image }) => `\n  ${release}  ${image}`).join("");
  const way = hold ? `\n--to also accepts ${hold}, the image that was rolled back.` : "";
  throw new CroftError(`There is no ${what}. Pass --to the number or tag of a stored release:${known}${way}`);
}

/** The host that decides on a service's image, and then all that run it too. */
export function sharing(all: readonly StackHost[], named: StackHost): [StackHost, ...StackHost[]] {
  const { service, release } = named;
  if (release?.image === undefined) {
    throw new CroftError(
      `"${service}" has no image on record. Only a docker service that has been deployed can be rolled back.`,
    );
  }
  const leader = release.imageOf ?? labelOf(named);
  const first = all.find((host) => labelOf(host) === leader);
  if (!first)
    throw new CroftError(`"${service}" takes its image from ${leader}, which is gone.\n    fix: run pulumi up`);
  return [first, ...all.filter((host) => host.release?.imageOf === leader)];
}

export async function rollback(name: string, options: Selection & { to?: string }): Promise<void> {
  const all = readHosts(options);
  const [named] = chooseService(all, name);
  const hosts = sharing(all, named);
  // The numbers are those of the host that was named, as each counts its own releases.
  const [leading = [], kept = leading] = await Promise.all([...new Set([hosts[0], named])].map(releasesOf));
  if (process.exitCode) return;
  const image = rollbackTarget(options.to === undefined ? leading : kept, options.to);
  const asked = leading[0]?.rolledBackFrom ?? leading[0]?.image ?? "";
  const job = rollbackJob(image, image === asked ? "" : asked);
  await inTurn(hosts, `going back to ${image}`, options.json, async (host) => ({
    report: await runOn(host, job),
    details: { image },
    summary: `runs ${image}, and is healthy`,
  }));

  announce("Recording it in the state", options.json);
  const targets = hosts.map(({ release }) => `--target=${release?.urn}`);
  const { ok, stdout, stderr } = pulumi(options.stack, ["refresh", "--yes", "--skip-preview", ...targets]);
  if (ok) return;
  console.error(
    `${stderr || stdout}\nThe rollback could not be recorded in the Pulumi state. These hosts stay pinned during pulumi up, but a new or ` +
      "rebuilt host would not get the pinned image.\n    fix: run pulumi refresh as soon as possible",
  );
  process.exitCode ||= 1;
}
