import { writeByHand } from "./by-hand";
import { platform } from "./configs";
import { inTurn, ratioRow } from "./measure";
import { deploy, PLAIN, preview, PROGRAM, TUNING } from "./stack";

const LIBRARY = `
const { loadConfig, Platform } = require("pulumi-croft");
const platform = new Platform("platform", loadConfig("cloud.yaml", { environment: "test" }));
module.exports = { summary: platform.summary, credentials: platform.credentials };`;

export async function measure(): Promise<string[][]> {
  const { project, count } = await deploy(
    platform("preview", { services: 10, buckets: 50, secrets: 70, guids: 20, scans: 2 }),
  );
  const byHand = await writeByHand(project);
  const { program, plain, library, tuned } = await inTurn(
    {
      program: () => preview(project, PROGRAM),
      plain: () => preview(project, byHand, PLAIN),
      library: () => preview(project, LIBRARY, PLAIN),
      tuned: () => preview(project, TUNING + byHand),
    },
    9,
  );
  return [
    ratioRow(`Preview of ${count} resources, beside a plain program with the same tuning`, program, tuned, "s", 1.05),
    ratioRow("Preview as a library, beside a plain program, neither tuned", library, plain, "s", 1.15),
  ];
}
