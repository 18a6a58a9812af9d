// From the start of an `up` until the app answers over HTTPS, on a booted guest.
import assert from "node:assert/strict";
import { appImage, createProject, hostSettings, PLAIN_NODE, removeServers, served } from "../support/system";
import { inTurn, ratioRow, time } from "./measure";

const program = `new (require("pulumi-croft").DockerService)("web", JSON.parse(process.env.ARGS));`;

export async function measure(): Promise<string[][]> {
  const project = createProject({ name: "bench", program, env: PLAIN_NODE });
  const fixed = { rootDomain: "bench.test", hosts: hostSettings, endpoints: [{ containerPort: 8080 }], dataSize: 10 };
  const now = { tag: "v1" as "v1" | "v2", level: 0, generation: 1 };
  const live = (change: Partial<typeof now>) =>
    time(async () => {
      const { tag, level, generation } = Object.assign(now, change);
      const args = { ...fixed, image: appImage(tag), environmentVars: { LEVEL: String(level) }, generation };
      await project.up({ env: { ARGS: JSON.stringify(args) } });
      assert.equal((await served("https://bench-test-web-0.bench.test")).text, `Hello from ${tag}\n`);
    });

  await live({});
  // A rebuilt server has only the image that it runs, so each round pulls.
  const { image, variable, rebuild } = await inTurn({
    image: () => live({ tag: now.tag === "v1" ? "v2" : "v1" }),
    variable: () => live({ level: now.level + 1 }),
    rebuild: () => live({ generation: now.generation + 1 }),
  });
  await removeServers();
  return [
    ratioRow("A new image until it is live, beside a rebuild", image, rebuild, "s", 0.25),
    ratioRow("A new variable until it is live, beside a rebuild", variable, rebuild, "s", 0.25),
  ];
}
