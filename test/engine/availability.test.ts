// Orders and resizes that Hetzner refuses. No other test uses these types, as all share one stand-in.
import { setAvailable } from "../../sandbox/plugins/hcloud/catalog";
import { setFault } from "../../sandbox/plugins/hcloud/faults";
import { readProject } from "../../sandbox/plugins/hcloud/project";
import { changes, createProject, sandboxEnv, uniqueName } from "../support";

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

describe("a service with volumes", () => {
  const cloud = uniqueName("quota");
  const [first, second] = [0, 1].map((index) => `${cloud}-test-web-${index}`);
  const project = createProject({
    name: cloud,
    program: `
const hcloud = require("@pulumi/hcloud");
const { DockerService } = require("pulumi-croft");
const providers = [new hcloud.Provider("own", { token: process.env.TOKEN })];
const args = { image: "app:1", instances: 2, hetznerInstanceType: "cx33", hosts: { renderTo: "hosts" } };
exports.type = new DockerService("web", { ...args, ...JSON.parse(process.env.ARGS) }, { providers }).nodes.hosts[0].server.serverType;`,
    env: { TOKEN: "of-the-provider".padEnd(64, "7"), HCLOUD_TOKEN: undefined },
  });
  const given = (args: object) => ({
    env: { ARGS: JSON.stringify({ hetznerLocation: "hel1", ...args }) },
    mayFail: true,
  });
  const own = <T extends { name: string }>(list: T[]) => list.filter(({ name }) => name.startsWith(cloud));
  const servers = () => own(readProject(sandbox).servers);

  test("gets none while one of its orders is refused, and so can go on in another location", async () => {
    setFault("over-quota", second, true, sandbox);
    const refused = await project.up(given({ hetznerLocation: "fsn1" }));
    expect(refused.output).toContain("server limit reached");
    expect(own(readProject(sandbox).volumes)).toEqual([]);
    expect(refused.output).toMatch(/resource_limit_exceeded: .*higher limit/);

    setFault("over-quota", second, false, sandbox);
    expect((await project.up(given({}))).status).toBe(0);
    const { volumes, primaryIps } = readProject(sandbox);
    expect(own([...volumes, ...primaryIps])).toMatchObject(Array(8).fill({ location: "hel1", deleteProtection: true }));
  });

  test("is refused a type with a smaller disk at preview", async () => {
    const { status, output } = await project.preview(given({ hetznerInstanceType: "cx23" }));
    expect([status !== 0, output]).toEqual([
      true,
      expect.stringMatching(/cx23 has a disk of 40 GB.*80 GB.*generation/s),
    ]);
  });

  test("keeps its servers on when Hetzner refuses a resize", async () => {
    for (const name of [first, second]) setFault("no-capacity", `${name}-hel1`, true, sandbox);
    const { status, output } = await project.up(given({ hetznerInstanceType: "cx43" }));
    expect([status !== 0, output]).toEqual([true, expect.stringContaining("error during placement")]);
    expect(servers().map(({ serverType, off }) => [serverType, off])).toEqual(Array(2).fill(["cx33", undefined]));
  });

  test("is resized, grown and rebuilt one action at a time, and no token is in the state", async () => {
    for (const name of [first, second]) {
      setFault("no-capacity", `${name}-hel1`, false, sandbox);
      setFault("slow-actions", name, true, sandbox);
    }
    const larger = { hetznerInstanceType: "cx43", dataSize: 20 };
    const resized = await project.up(given(larger));
    expect(resized).toMatchObject({ status: 0, output: expect.stringMatching(/type: "cx33" => "cx43"/) });
    expect(servers()).toMatchObject(Array(2).fill({ serverType: "cx43", primaryDiskSize: 80 }));
    expect(project.stateText() + resized.output).not.toContain("of-the-provider");
    expect(changes((await project.preview(given(larger))).steps)).toEqual([]);

    // As the refusal above says, a rebuild gives a smaller type.
    const rebuilt = await project.up(given({ dataSize: 20, hetznerInstanceType: "cx23", generation: 2 }));
    expect(rebuilt).toMatchObject({ status: 0 });
    expect(servers()).toMatchObject(Array(2).fill({ serverType: "cx23", primaryDiskSize: 40 }));
  });
});

test("a server that a transform has renamed, or taken the labels from, is resized too", async () => {
  const cloud = uniqueName("own");
  const project = createProject({
    name: cloud,
    program: `
const { DockerService } = require("pulumi-croft");
const args = { image: "app:1", stateless: true, hetznerInstanceType: process.env.TYPE, hosts: { renderTo: "hosts" } };
new DockerService("renamed", { ...args, transform: { server: { name: "${cloud}-mine" } } });
new DockerService("bare", { ...args, transform: { server: (server) => void (server.labels = { team: "a" }) } });`,
  });
  for (const TYPE of ["cx23", "cx33"]) await project.up({ env: { TYPE } });
  const servers = readProject(sandbox).servers.filter(({ name }) => name.startsWith(cloud));
  expect(servers.map(({ serverType, off }) => [serverType, off])).toEqual(Array(2).fill(["cx33", undefined]));
});

test("after a failed order, a stack can be given up although its type has sold out since", async () => {
  const cloud = uniqueName("quit");
  const project = createProject({
    name: cloud,
    program: `new (require("pulumi-croft").DockerService)("web", JSON.parse(process.env.ARGS));`,
  });
  const args = { image: "app:1", hetznerInstanceType: "ccx53", hosts: { renderTo: "hosts" } };
  const given = (protect: boolean) => ({ env: { ARGS: JSON.stringify({ ...args, protect }) }, mayFail: true });
  const addresses = () => readProject(sandbox).primaryIps.filter(({ name }) => name.startsWith(cloud));
  setFault("no-capacity", `${cloud}-test-web-0-fsn1`, true, sandbox);
  expect((await project.up(given(true))).output).toMatch(/to remove a server instead: .*"protect: false"/);
  expect(addresses()).toHaveLength(2);

  setAvailable("ccx53", "fsn1", false, sandbox);
  expect((await project.run(["up", "--yes"], given(false))).output).toContain(
    "will remove the protection, and then fail to create the server",
  );
  await project.destroy();
  expect(addresses()).toEqual([]);
});

test("a stateless service's protected addresses stay, until it says protect: false", async () => {
  const cloud = uniqueName("held");
  const project = createProject({
    name: cloud,
    program: `new (require("pulumi-croft").DockerService)("web", JSON.parse(process.env.ARGS));`,
  });
  const given = (args: object) => ({
    env: { ARGS: JSON.stringify({ image: "app:1", stateless: true, hosts: { renderTo: "hosts" }, ...args }) },
    mayFail: true,
  });
  const machines = () => {
    const { servers, primaryIps } = readProject(sandbox);
    return [...servers, ...primaryIps].filter(({ name }) => name.startsWith(cloud));
  };
  await project.up(given({ protect: true }));
  const before = machines();
  expect((await project.destroy(given({}))).output).toContain("protect");
  const { output } = await project.up(given({ protect: true, hetznerLocation: "hel1" }));
  expect([machines(), output]).toEqual([before, expect.stringContaining('"protect: false"')]);

  await project.up(given({ protect: false, hetznerLocation: "hel1" }));
  expect(machines()).toMatchObject(Array(3).fill({ location: "hel1" }));
});
