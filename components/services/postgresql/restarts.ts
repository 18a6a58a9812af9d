// Whether a release restarts a database, which a preview is to say.
import { basename } from "node:path/posix";
import { changedKeys } from "../../core/pulumi/provider";
import type { ReleaseProps } from "../../hosts/release/props";
import { labelOf, slotOf } from "../../hosts/slot";
import { postgresqlPlaces } from "./places";

/** What a change to each file means to a user. */
const CAUSES: Record<string, string> = {
  "postgresql.conf": "its settings change",
  environment: "its environmentVars change",
  "server.crt": "its certificate is renewed",
  "server.key": "its certificate is renewed",
};

function causesOf(olds: ReleaseProps, news: ReleaseProps, unit: string): string[] {
  if (olds.server !== news.server) return ["it moves to another server"];
  if (olds.serverId !== news.serverId) return ["its server is rebuilt"];
  if (olds.stoppedAt !== news.stoppedAt) return ["its server is resized"];
  if (olds.setupId !== news.setupId) return ["its server's volumes change"];
  const drifted = olds.drift?.split("\n") ?? [];
  return Object.entries(news.files).flatMap(([path, file]) => {
    if (file.restarts !== unit) return [];
    if (drifted.includes(`${path} differs`)) return [`${path} was changed by hand`];
    const old = olds.files[path];
    const isSame = old && changedKeys(old, file, ["content", "mode"]).length === 0;
    return isSame ? [] : [CAUSES[basename(path)] ?? `${path} changes`];
  });
}

export function restartNotice(olds: ReleaseProps, news: ReleaseProps): string | undefined {
  const { unit } = postgresqlPlaces(slotOf(news));
  if (!news.units.includes(unit) || !olds.units.includes(postgresqlPlaces(slotOf(olds)).unit)) return undefined;
  const causes = [...new Set(causesOf(olds, news, unit))];
  if (causes.length === 0) return undefined;
  return `${labelOf(news)}: This update restarts PostgreSQL and closes its connections, because ${causes.join(", and ")}.`;
}
