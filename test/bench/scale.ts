import fs from "node:fs";
import path from "node:path";
import { exec, tempDir } from "../support/exec";
import { platform } from "./configs";
import { inTurn, limitRow, ratioRow } from "./measure";

function contender(factor: number) {
  const file = path.join(tempDir(), "cloud.yaml");
  fs.writeFileSync(file, platform("scale", { services: 20 * factor, buckets: 100 * factor, secrets: 100 * factor }));
  const command = [process.execPath, path.join(__dirname, "scale-run.js"), file];
  return async () => JSON.parse((await exec(command, { env: { CROFT_SANDBOX_HOSTS_DIR: "" } })).stdout);
}

export async function measure(): Promise<string[][]> {
  const { small, large } = await inTurn({ small: contender(1), large: contender(10) });
  const of = (runs, share: string, unit: string) => runs.map((run) => run[share][unit]);
  const growth = (what: string, share: string, most?: number) => [
    ratioRow(`Ten times the config: time ${what}`, of(large, share, "seconds"), of(small, share, "seconds"), "s", most),
    ratioRow(`Ten times the config: memory ${what}`, of(large, share, "mib"), of(small, share, "mib"), "MiB", most),
  ];
  return [
    ...growth("in Croft's own code", "own", 11),
    ...growth("of the whole process", "whole"),
    limitRow("The large config: memory in Croft's own code", of(large, "own", "mib"), "MiB", 1024),
    limitRow(
      `The large config: the whole process, with ${large[0].resources} resources`,
      of(large, "whole", "mib"),
      "MiB",
      1024,
    ),
  ];
}
