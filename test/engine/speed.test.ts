import { createProject } from "../support";

const project = createProject({
  files: {
    "index.js": `
      const pulumi = require("@pulumi/pulumi");
      require("pulumi-croft").speedUpSdk();
      new pulumi.ComponentResource("test:index:Thing", "thing");
      pulumi.log.warn("a warning");
      const { leakCandidates } = require("@pulumi/pulumi/runtime/state").getStore();
      console.log("traced promise:", /\\n +at /.test([...leakCandidates].at(-1)._debugStackTrace));
      console.log("traced error:", /index.js:8/.test(new Error().stack));`,
  },
});

test.each([
  [{}, false],
  [{ CROFT_DEBUG: "1" }, true],
])("with %j, the SDK's aids to debugging are on: %s. Warnings and errors' traces always are", async (env, on) => {
  const { output } = await project.preview({ env, args: ["--debug"] });
  expect(output.includes("Registering resource: t=test:index:Thing")).toBe(on);
  expect(output).toContain(`traced promise: ${on}`);
  expect(output).toContain("traced error: true");
  expect(output).toContain("a warning");
});
