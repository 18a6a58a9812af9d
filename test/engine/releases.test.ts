import fs from "node:fs";
import path from "node:path";
import { changes, createProject, uniqueName } from "../support";

const program = `
const { loadConfig, Platform } = require("pulumi-croft");
new Platform("p", loadConfig("cloud.yaml", { environment: "test" }));
`;

test("every release command comes before every switch, also where services link to each other", async () => {
  const name = uniqueName("rel");
  const project = createProject({ name, program });
  const common = { type: "docker", stateless: true, endpoints: [{ containerPort: 80 }] };
  const configure = (extras?: object, more: object[] = []) => {
    const tagged = { ...common, tag: "${env:TAG:}", release: ["migrate"] };
    const services = [
      { ...tagged, name: "api", image: "api", extras },
      { ...tagged, name: "web", image: "web", links: ["api"], env: { A: "web", B: "web" } },
      ...more.map((own) => ({ ...tagged, name: "late", image: "late", ...own })),
      { ...common, name: "worker", from: "web", env: { B: "worker" } },
    ];
    const secrets = [{ name: "token", keys: ["key"] }];
    project.write({ "cloud.yaml": JSON.stringify({ name, hosts: { renderTo: "hosts" }, services, secrets }) });
  };
  const hostFile = (file: string) =>
    fs.readFileSync(path.join(project.dir, "hosts", `${name}-test-worker-0`, file), "utf8");

  configure(undefined, [{ release: undefined }]);
  await project.up({ env: { TAG: "1" } });
  const commands = ["p-api-release-command", "p-web-release-command"];
  const resources = await project.resources();
  for (const service of ["api", "web", "worker"]) {
    const { dependencies = [] } = resources.find((it) => it.name === `p-${service}-0-release`) ?? {};
    expect(dependencies.map((urn) => urn.split("::").at(-1))).toEqual(expect.arrayContaining(commands));
  }
  expect(hostFile("etc/croft/image")).toBe("web:1\n");
  expect(JSON.parse(hostFile("etc/croft/container.json")).Env).toEqual(
    expect.arrayContaining(["A=web", "B=worker", "SERVICE_PORT=8000"]),
  );
  expect(changes((await project.preview()).steps)).toEqual([]);

  // A command that is added later needs no tag either.
  configure(undefined, [{}]);
  expect(changes((await project.preview()).steps)).toEqual(["create p-late-release-command"]);

  configure({ files: [{ path: "/etc/agent", content: "${secret:token/key}" }] });
  expect((await project.preview({ mayFail: true })).output).toContain("/etc/agent holds a secret");
});
