// Updates that are killed, with hosts that are only rendered. CROFT_TEST_KILLS=N also kills at every Nth engine event.
import fs from "node:fs";
import path from "node:path";
import type { Report } from "../../cli/repair/repair";
import { repairState } from "../../cli/repair/snapshot";
import { setFault } from "../../sandbox/plugins/hcloud/faults";
import { changeProject, type PrimaryIp, type Project, readProject } from "../../sandbox/plugins/hcloud/project";
import { changes, CROFT, createProject, getObject, type KillPoint, killUp, kubectl } from "../support";
import { sandboxEnv, secretData, type TestProject, uniqueName } from "../support";
import { bucketNames, minio, s3Client } from "../support/s3";

const program = `
const { loadConfig, Platform } = require("pulumi-croft");
exports.cookie = new Platform("p", loadConfig("cloud.yaml", { environment: "test" })).secrets.cookie.value("key");`;

async function repair(project: TestProject, ...args: string[]) {
  const result = await project.exec([...CROFT, "repair", "--yes", "--json", ...args], { mayFail: true });
  if (!result.stdout) throw new Error(result.stderr);
  return { ...result, report: JSON.parse(result.stdout) as Report };
}

function platform() {
  const cloud = uniqueName("fix");
  const project = createProject({ name: cloud, program });
  const configure = ({ revision = 1, generation = 1, instances = 1 } = {}) => {
    const { url, ca, accessKey, secretKey } = minio;
    const connection = { url, tls: { ca }, credentials: { accessKey, secretKey } };
    const web = { type: "docker", name: "web", image: "app:1", endpoints: [{ containerPort: 80 }], generation };
    const config = {
      ...{ name: cloud, namespace: cloud, rootDomain: `${cloud}.example`, hosts: { renderTo: "hosts" } },
      services: [{ ...web, instances, env: { COOKIE: "${secret:cookie/key}" } }],
      s3: {
        buckets: ["uploads", "exports"].map((name) => ({ name, connection, generateName: true, versioning: true })),
      },
      secrets: [{ name: "cookie", keys: ["key"], age: "30d", overlap: "1d", revision }],
    };
    project.write({ "cloud.yaml": JSON.stringify(config) });
  };
  const hetzner = () => {
    const { lastId: _, ...all } = readProject(sandboxEnv.CROFT_SANDBOX_DIR);
    const own = Object.entries(all).map(([kind, list]) => [
      kind,
      list.filter(({ labels }) => labels["croft/cloud"] === cloud),
    ]);
    return Object.fromEntries(own) as typeof all;
  };
  const buckets = async () => (await bucketNames(minio)).filter((name) => name.startsWith(cloud));

  /** Repairs, which must change nothing at Hetzner and show no secret, and lets a plain `up` finish. */
  async function recover(generation = 1) {
    const before = hetzner();
    const { status, output, report } = await repair(project);
    expect([status, hetzner()]).toEqual([0, before]);
    const copy = report.copy ? fs.readFileSync(path.join(project.dir, report.copy), "utf8") : "";
    const written = [copy, project.stateText(), output].join();
    const { steps } = await project.up();

    const { servers, volumes, primaryIps, networks, rrsets } = hetzner();
    expect(servers).toMatchObject([{ labels: { "croft/generation": String(generation) }, privateNets: [{}] }]);
    const attached = { serverId: servers[0]?.id };
    expect([...volumes, ...primaryIps]).toMatchObject(Array(4).fill(attached));
    expect([networks.length, rrsets.length, (await buckets()).length]).toEqual([1, 4, 2]);
    const resources = await project.resources();
    const { cookie } = resources[0]?.outputs as { cookie: string };
    const secret = await secretData(cloud, "cookie");
    expect(secret.key).toBe(cookie);
    for (const hidden of [cookie, btoa(cookie), minio.secretKey, "PRIVATE KEY"]) expect(written).not.toContain(hidden);
    expect(project.stateText()).not.toMatch(/"(pending_operations|pendingReplacement)"/);
    return { report, steps, secret, lasting: [...volumes, ...primaryIps].map(({ id }) => id) };
  }
  configure();
  return { cloud, project, configure, hetzner, buckets, recover };
}

interface Entry {
  urn: string;
  type: string;
  id?: string;
  inputs?: object;
}

/** Edits the state as it is on disk. */
function editState(project: TestProject, edit: (latest: { resources: Entry[]; pending_operations: object[] }) => void) {
  const state = JSON.parse(project.stateText());
  state.checkpoint.latest.pending_operations ??= [];
  edit(state.checkpoint.latest);
  fs.writeFileSync(project.stateFile, JSON.stringify(state));
}

const names = (items: { name: string }[]) => items.map(({ name }) => name).sort();

describe("one platform", () => {
  const { cloud, project, configure, hetzner, buckets, recover } = platform();
  let first: Awaited<ReturnType<typeof recover>>;

  test("a first up that is killed is finished after a repair", async () => {
    const { killed } = await killUp(project, ({ name }) => name === "p-web-0-server");
    expect(killed).toBe(true);
    // As a kill in the middle of a checkpoint leaves it.
    fs.writeFileSync(`${project.stateFile}.attrs`, "");
    expect((await project.run(["stack", "export"], { mayFail: true })).stderr).toContain("checkpoint: EOF");
    first = await recover();
    expect(first.report).toMatchObject({ status: "repaired", locks: [{ pid: expect.any(Number) }] });
  });

  // A kill seldom falls between a create and its record, so this state is what all such kills together would leave.
  test("what was made and not recorded is taken over, and what is someone else's is not", async () => {
    const before = [hetzner(), await buckets(), (await getObject("v1", "Secret", cloud, "cookie")).metadata.uid];
    await s3Client(minio).deleteBucketTagging({ Bucket: (await buckets())[0] });
    await kubectl(["create", "configmap", "theirs", "-n", cloud, "--from-literal=a=b"]);
    let lost: Entry[] = [];
    editState(project, (latest) => {
      lost = latest.resources.filter(({ type }) => /^(hcloud|kubernetes):|:Bucket$/.test(type));
      latest.resources = latest.resources.filter((entry) => !lost.includes(entry));
      const [model] = lost.filter(({ type }) => type === "kubernetes:core/v1:Namespace");
      const like = (type: string, name: string, inputs: object) => {
        return { ...model, type, inputs, urn: `urn:pulumi:test::${cloud}::${type}::${name}` };
      };
      const configMap = (name: string) =>
        like("kubernetes:core/v1:ConfigMap", name, {
          ...{ apiVersion: "v1", kind: "ConfigMap" },
          metadata: { name, namespace: cloud },
        });
      const others = [configMap("theirs"), configMap("never-made"), like("other:index:Thing", "thing", {})];
      for (const entry of [...lost, ...others]) {
        latest.pending_operations.push({ type: "creating", resource: { ...entry, id: undefined, outputs: undefined } });
      }
    });

    const { status, report } = await repair(project);
    expect([status, report.status, names(report.unknown)]).toEqual([2, "unsure", ["thing"]]);
    const findable = lost.filter(({ type }) => !/(Patch|ServerNetwork)$/.test(type));
    expect(report.takenOver.map(({ id }) => id).sort()).toEqual(findable.map(({ id }) => id).sort());
    for (const hidden of [minio.secretKey, btoa(minio.secretKey), "PRIVATE KEY"]) {
      expect(project.stateText()).not.toContain(hidden);
    }
    // A refresh cannot read every setting, so the rest are filled in by updates.
    const made = changes((await project.up()).steps).filter((step) => !step.startsWith("update"));
    const patches = ["cookie-content", "exports-config", "exports-keys", "uploads-config", "uploads-keys"];
    expect(made).toEqual([...patches, "web-0-network"].map((name) => `create p-${name}`));
    const { metadata } = await getObject("v1", "Secret", cloud, "cookie");
    expect([hetzner(), await buckets(), metadata.uid]).toEqual(before);
    expect(await getObject("v1", "ConfigMap", cloud, "theirs")).toMatchObject({ data: { a: "b" } });
    expect((await s3Client(minio).getBucketTagging({ Bucket: (await buckets())[0] })).TagSet).toHaveLength(1);
  });

  test("a rebuild and a rotation that are killed once the server is deleted keep the volumes and the old value", async () => {
    configure({ revision: 2, generation: 2 });
    const deleted: KillPoint = ({ op, name, phase }) =>
      [op, name, phase].join() === "delete-replaced,p-web-0-server,end";
    expect((await killUp(project, deleted)).killed).toBe(true);
    const { secret, lasting, report } = await recover(2);
    expect(names(report.forgotten)).toContain("p-web-0-server");
    expect([lasting, secret["key.previous"]]).toEqual([first.lasting, first.secret.key]);
    expect(secret.key).not.toBe(first.secret.key);
  });

  test("what a failed create has left at Hetzner is named by a preview, and taken over", async () => {
    const edit = (change: (all: Project) => unknown) => changeProject(change, sandboxEnv.CROFT_SANDBOX_DIR);
    const orphan = `${cloud}-test-web-1-ipv6`;
    configure({ revision: 2, generation: 2, instances: 2 });
    setFault("fails-once-made", orphan, true, sandboxEnv.CROFT_SANDBOX_DIR);
    const failed = await project.up({ mayFail: true });
    setFault("fails-once-made", orphan, false, sandboxEnv.CROFT_SANDBOX_DIR);
    expect(failed.output).toContain("unavailable");
    expect(project.stateText()).not.toMatch(/"pending_operations"|::p-web-1-ipv6"/);
    const address = hetzner().primaryIps.find(({ name }) => name === orphan) as PrimaryIp;
    expect(address).toMatchObject({ deleteProtection: false });

    // The same has become of these, and the config has long forgotten another address.
    const others = ["p-web-0-a", "p-web-0-backup-attachment", "p-web-firewall"];
    editState(project, (latest) => {
      const kept = latest.resources.filter(({ urn }) => !others.some((name) => urn.endsWith(`::${name}`)));
      latest.resources = repairState(kept, []);
    });
    await edit((all) => all.primaryIps.push({ ...address, id: ++all.lastId, name: `${cloud}-old`, ipAddress: "::" }));

    project.write({ "cloud.yaml": "name: ${env:NOT_SET}" });
    const unsure = await repair(project);
    expect([unsure.status, unsure.report.takenOver]).toEqual([2, []]);
    expect(names(unsure.report.unknown)).toContain(orphan);
    configure({ revision: 2, generation: 2, instances: 2 });

    const { output } = await project.preview();
    const warned = [
      ...output.matchAll(/Hetzner already has (.*), so this update would fail to create it.*\n.*croft repair/g),
    ].map(([, what]) => what);
    const before = hetzner();
    const { status, report } = await repair(project);
    expect(names(report.takenOver)).toEqual([...others, "p-web-1-ipv6"].sort());
    expect([status, report.status, names(report.unclaimed), hetzner()]).toEqual([
      0,
      "repaired",
      [`${cloud}-old`],
      before,
    ]);
    expect(warned.sort()).toEqual([
      `the Primary IP ${orphan}`,
      `the firewall ${cloud}-test-web`,
      `the record set ${cloud}-test-web-0/A`,
    ]);

    const again = await project.up();
    expect(changes(again.steps).filter((step) => /^(replace|delete)/.test(step))).toEqual([]);
    const { primaryIps, servers } = hetzner();
    expect(primaryIps.map(({ id }) => id)).toEqual(before.primaryIps.map(({ id }) => id));
    expect(primaryIps.find(({ name }) => name === orphan)).toMatchObject({
      serverId: servers[1]?.id,
      deleteProtection: primaryIps[0]?.deleteProtection,
    });
  });
});

test("a shared server whose first up is killed at a slot, and whose state then lacks more, is finished after a repair", async () => {
  const { cloud, project, hetzner } = platform();
  const on = { server: "main" };
  const config = {
    ...{ name: cloud, rootDomain: `${cloud}.example`, hosts: { renderTo: "hosts" }, servers: [{ name: "main" }] },
    services: [
      { ...on, type: "postgresql", name: "db", databases: [{ name: "shop" }] },
      { ...on, type: "docker", name: "web", image: "app:1", endpoints: [{ containerPort: 80 }], links: ["db"] },
    ],
    secrets: [{ name: "cookie", keys: ["key"] }],
  };
  project.write({ "cloud.yaml": JSON.stringify(config) });
  expect((await killUp(project, ({ name }) => name === "p-db-on-main")).killed).toBe(true);
  expect(await repair(project)).toMatchObject({
    status: 0,
    report: { status: "repaired", unknown: [], unclaimed: [] },
  });
  await project.up();
  const before = hetzner();
  expect([before.servers.length, before.volumes.length, before.rrsets.length]).toEqual([1, 2, 2]);

  // The server and a slot were being created. The creates of the server's firewall and of a service's record have failed.
  const [pending, failed] = [
    ["p-main-0-server", "p-web-on-main"],
    ["p-main-firewall", `p-web-web.test.${cloud}.example-a`],
  ];
  editState(project, (latest) => {
    const named = (list: string[]) => latest.resources.filter(({ urn }) => list.some((it) => urn.endsWith(`::${it}`)));
    for (const entry of named(pending)) {
      latest.pending_operations.push({ type: "creating", resource: { ...entry, id: undefined, outputs: undefined } });
    }
    const lost = named([...pending, ...failed]);
    latest.resources = repairState(
      latest.resources.filter((entry) => !lost.includes(entry)),
      [],
    );
  });
  const { status, report } = await repair(project);
  expect([status, names(report.takenOver), report.unclaimed]).toEqual([0, ["p-main-0-server", ...failed], []]);
  const made = changes((await project.up()).steps).filter((step) => !step.startsWith("update"));
  expect([made, hetzner()]).toEqual([["create p-web-on-main"], before]);
});

test("a failed replacement that was retried, which old CLIs cannot read, is mended; then there is nothing to repair", async () => {
  const name = uniqueName("retry");
  const project = createProject({
    program: `
      const hcloud = require("@pulumi/hcloud");
      const first = { deleteBeforeReplace: true };
      const network = new hcloud.Network("network", { name: "${name}", ipRange: process.env.RANGE }, first);
      const place = { type: "cloud", networkZone: "eu-central", ipRange: "10.0.1.0/24" };
      new hcloud.NetworkSubnet("subnet", { networkId: network.id.apply(Number), ...place }, first);`,
  });
  const up = (RANGE: string, mayFail = false) => project.up({ env: { RANGE }, mayFail });
  await up("10.0.0.0/16");
  for (let tries = 0; tries < 2; tries++) expect((await up("8.0.0.0/16", true)).status).not.toBe(0);

  expect(await repair(project)).toMatchObject({ status: 0, report: { status: "repaired" } });
  expect(changes((await up("10.0.0.0/8")).steps)).toEqual(["create network", "create subnet"]);
  const { status, report } = await repair(project);
  expect([status, report]).toMatchObject([0, { status: "sound", locks: [], takenOver: [], forgotten: [] }]);
  await expect(repair(project, "--stack=misspelt")).rejects.toThrow("no stack named 'misspelt'");
});

const stride = Number(process.env.CROFT_TEST_KILLS);

(stride ? describe : describe.skip)("with CROFT_TEST_KILLS, an up converges after a kill at every Nth event", () => {
  const HOUR = 3_600_000;

  /** A round tells whether its `up` lasted until that event. */
  async function sweep(round: (point: number) => Promise<[boolean, Report]>) {
    for (let [point, killed] = [Number(process.env.CROFT_TEST_KILLS_FROM ?? stride), true]; killed; point += stride) {
      let report;
      [killed, report] = await round(point);
      const { interrupted, takenOver, forgotten } = report;
      const lists = Object.entries({ interrupted, takenOver, forgotten }).map(
        ([key, list]) => `${key}: ${names(list)}`,
      );
      process.stderr.write(`${killed ? "killed at" : "ended before"} event ${point}; ${lists.join("; ")}\n`);
    }
  }

  test(
    "of a first up",
    () =>
      sweep(async (point) => {
        const { project, recover } = platform();
        const { killed } = await killUp(project, point);
        return [killed, (await recover()).report];
      }),
    HOUR,
  );

  test(
    "of a rotation and a rebuild",
    async () => {
      const { project, configure, recover } = platform();
      await project.up();
      let last = await recover();
      await sweep(async (point) => {
        const generation = point + 1;
        configure({ revision: generation, generation });
        const { killed } = await killUp(project, point);
        const next = await recover(generation);
        expect([next.lasting, next.secret["key.previous"]]).toEqual([last.lasting, last.secret.key]);
        last = next;
        return [killed, next.report];
      });
    },
    HOUR,
  );
});
