import path from "node:path";
import { checkout } from "../support/exec";
import { writeByHand } from "./by-hand";
import { platform } from "./configs";
import { inTurn, ratioRow } from "./measure";
import { deploy, PLAIN, preview, PROGRAM } from "./stack";

const LIBRARY = `
const { loadConfig, Platform } = require("pulumi-croft");
const platform = new Platform("platform", loadConfig("cloud.yaml", { environment: "test" }));
module.exports = { summary: platform.summary, credentials: platform.credentials };`;

const LEVER = `require(${JSON.stringify(path.join(checkout, "dist/components/speed.js"))}).speedUpSdk();`;

export async function measure(): Promise<string[][]> {
  const { project, count } = await deploy(
    platform("preview", { services: 10, buckets: 50, secrets: 70, guids: 20, scans: 2 }),
  );
  const byHand = await writeByHand(project);
  const { program, plain, library, lever } = await inTurn({
    program: () => preview(project, PROGRAM),
    plain: () => preview(project, byHand, PLAIN),
    library: () => preview(project, LIBRARY, PLAIN),
    lever: () => preview(project, LEVER + byHand),
  });
  return [
    ratioRow(`Preview of ${count} resources: the program, beside a plain one`, program, plain, "s", 0.7),
    ratioRow("The program, beside the plain one with the same levers", program, lever, "s"),
    ratioRow("The library, beside the plain one", library, plain, "s", 1.15),
  ];
}
