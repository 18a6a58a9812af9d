// The sandbox's `pulumi` and its launchers, on whichever CLI the test run found.
import fs from "node:fs";
import path from "node:path";
import { changes, createProject } from "../support";

const unselected = { PULUMI_STACK: undefined };

test("a fresh TypeScript project deploys with no stack, under its runtime options", async () => {
  const project = createProject({
    stack: "local",
    env: unselected,
    files: {
      "tsconfig.other.json": JSON.stringify({
        compilerOptions: { module: "nodenext", target: "es2022", noCheck: true },
      }),
      "main.ts": `
        import * as pulumi from "@pulumi/pulumi";
        const provider: pulumi.dynamic.ResourceProvider = { create: async () => ({ id: "one" }) };
        class Thing extends pulumi.dynamic.Resource {}
        export const id = new Thing(provider, "thing", {}).id;
        export const facts: string[] = [pulumi.getStack(), process.title];`,
    },
  });
  const options = { tsconfig: "tsconfig.other.json", nodeargs: "--no-warnings --title='two words'" };
  project.write({
    "Pulumi.yaml": JSON.stringify({ name: project.name, main: "main.ts", runtime: { name: "nodejs", options } }),
  });
  const before = fs.readdirSync(project.dir);
  const { steps, output } = await project.up();
  expect(changes(steps)).toEqual(["create thing"]);
  expect(output).not.toContain("warning");
  expect(await project.outputs()).toEqual({ id: "one", facts: ["local", "two words"] });
  expect(project.stateText()).not.toContain(path.dirname(project.dir));
  await project.run(["stack", "export", "--file", "state.json"]);
  expect(fs.readdirSync(project.dir).sort()).toEqual([...before, "state.json"].sort());
});

test("a real stack file applies and stays as it is, while settings made in the sandbox win", async () => {
  const real = (size: string) =>
    [
      "encryptionsalt: v1:cmVhbHNhbHQ=:v1:cmVhbG5vbmNlMTIz:cmVhbGNpcGhlcnRleHRyZWFsY2lwaA==",
      "config:",
      `  size: ${size}`,
      '  app:version: "1.10"',
      "  app:colour: red",
      "  app:dropped: yes please",
      "  app:token: { secure: 'v1:cmVhbG5vbmNlMTIz:cmVhbA==' }",
    ].join("\n");
  const project = createProject({
    name: "app",
    stack: "dev",
    env: unselected,
    program: `exports.config = require("@pulumi/pulumi").runtime.allConfig();`,
    files: {
      "Pulumi.yaml": "name: app\nstackConfigDir: stacks\nruntime: { name: nodejs, options: { typescript: false } }",
      "stacks/Pulumi.dev.yaml": real("small"),
    },
  });
  await project.run(["config", "set", "-s", "dev", "--secret", "password", "--", "-s3cret"]);
  await project.exec(["pulumi", "--cwd", project.dir, "config", "rm", "dropped", "--stack=dev"], { cwd: "/" });
  expect(fs.readFileSync(path.join(project.dir, "stacks/Pulumi.dev.yaml"), "utf8")).toBe(real("small"));

  project.write({ "stacks/Pulumi.dev.yaml": real("large") });
  const { stderr } = await project.up({ args: ["-sdev", "--config", "colour=blue"] });
  expect(stderr).toContain("app:token is encrypted for the real stack");
  await project.run(["stack", "select", "dev"]);
  expect(await project.outputs()).toEqual({
    config: { "app:size": "large", "app:version": "1.10", "app:colour": "blue", "app:password": "-s3cret" },
  });
  await project.run(["stack", "rm", "--yes", "--force", "dev"]);
  expect(fs.readdirSync(path.join(project.dir, "stacks"))).toEqual(["Pulumi.dev.yaml"]);
  expect(fs.readFileSync(path.join(project.dir, "stacks/Pulumi.dev.yaml"), "utf8")).toBe(real("large"));
});

test("a policy pack knows its stack, and stops what it forbids", async () => {
  const project = createProject({
    program: `
      const { ConfigMap } = require("@pulumi/kubernetes").core.v1;
      new ConfigMap("unlabelled", {});`,
    files: {
      "policy/PulumiPolicy.yaml": "runtime: nodejs",
      "policy/package.json": JSON.stringify({ name: "rules", version: "1.0.0" }),
      "policy/index.js": `
        const stack = require("@pulumi/pulumi").getStack();
        const validateResource = ({ type, props }, report) => {
          if (type.endsWith(":ConfigMap") && !props.metadata.labels) report("no labels in " + stack);
        };
        new (require("@pulumi/policy").PolicyPack)("rules", {
          policies: [{ name: "labelled", description: "Has labels.", enforcementLevel: "mandatory", validateResource }],
        });`,
    },
  });
  const { status, output } = await project.preview({ mayFail: true, args: ["--policy-pack", "policy"] });
  expect(output).toContain("no labels in test");
  expect(status).not.toBe(0);
});

const withStandIn = process.env.CROFT_TEST_OFFICIAL === "1" ? test.skip : test;
withStandIn("the Kubernetes stand-in refuses a wait that it does not model", async () => {
  const project = createProject({
    program: `new (require("@pulumi/kubernetes").apps.v1.Deployment)("web", { spec: {} });`,
  });
  const { status, output } = await project.preview({ mayFail: true });
  expect(output).toContain("does not model waiting for a Deployment");
  expect(status).not.toBe(0);
});
