// A server type that Hetzner has none of. No other test uses these types, as all share one stand-in.
import { setAvailable } from "../../sandbox/plugins/hcloud/catalog";
import { readProject } from "../../sandbox/plugins/hcloud/project";
import { createProject, sandboxEnv, uniqueName } from "../support";

const program = `
const { DockerService, HostGroup } = require("pulumi-croft");
const group = new HostGroup("hosts", { protect: false, hosts: { renderTo: "hosts" } });
const args = { group, image: "app:1", stateless: true, hetznerInstanceType: "ccx63" };
new DockerService("idle", args);
new DockerService("web", { ...args, ...JSON.parse(process.env.ARGS) });`;

const sandbox = sandboxEnv.CROFT_SANDBOX_DIR;
const stock = (available: boolean) => {
  for (const type of ["ccx63", "cax41"]) {
    for (const location of ["fsn1", "hel1"]) setAvailable(type, location, available, sandbox);
  }
};
afterAll(() => stock(true));

test("no server or address is deleted for a rebuild or a move that Hetzner could not complete", async () => {
  const cloud = uniqueName("stock");
  const project = createProject({ name: cloud, program });
  const given = (args: object) => ({ env: { ARGS: JSON.stringify(args) } });
  const machines = () => {
    const { servers, primaryIps } = readProject(sandbox);
    return [...servers, ...primaryIps].filter(({ name }) => name.startsWith(cloud));
  };
  await project.up(given({}));
  const before = machines();

  stock(false);
  const refusals = [
    [{ generation: 2 }, "ccx63 is not available in fsn1"],
    [{ hetznerLocation: "hel1" }, "ccx63 is not available in hel1 now (only in nbg1, ash, hil, sin)"],
    [{ hetznerInstanceType: "cax41" }, "cax41 is not available in fsn1"],
  ] as const;
  for (const [web, message] of refusals) {
    // With no preview, so that only the order of the steps protects the server.
    const { status, output, steps } = await project.up({ ...given(web), mayFail: true });
    expect([status !== 0, output]).toEqual([true, expect.stringContaining(message)]);
    expect([machines(), steps.filter(({ op }) => op.startsWith("delete"))]).toEqual([before, []]);
  }

  // A server that stays needs none in stock, and one that moves needs one only where it goes.
  await project.up(given({ hetznerLocation: "nbg1" }));
  const of = (service: string, list = machines()) => list.filter(({ name }) => name.includes(service));
  expect(of("-idle-")).toEqual(of("-idle-", before));
  expect(of("-web-")).toMatchObject(Array(3).fill({ location: "nbg1" }));
});
