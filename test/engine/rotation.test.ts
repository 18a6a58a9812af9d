// The keys of a service on its own, with hosts that are only rendered. Each test starts from what the one before it left.
import { changes, createProject, uniqueName } from "../support";

const project = createProject({
  name: uniqueName("keys"),
  program: `const { DockerService } = require("pulumi-croft");
    const { SSH, BACKUP } = process.env;
    new DockerService("web", { image: "app:1", hosts: { renderTo: "hosts", keyRevision: SSH }, backup: { keyRevision: BACKUP } });`,
});

/** The key that the release hands to its host, and the earlier ones. */
async function backupKeys(): Promise<string[]> {
  const release = (await project.resources()).find(({ name }) => name === "web-0-release");
  const files = release?.inputs.files as Record<string, { content: string }>;
  return files["/etc/croft/backup/secrets.env"].content.match(/\w{48}/g) ?? [];
}

test("each backup key stays beside the next, and none is used again", async () => {
  const used: string[] = [];
  for (const BACKUP of [undefined, "2", "3"]) {
    await project.up({ env: { BACKUP } });
    const [key, ...earlier] = await backupKeys();
    expect([used.includes(key), earlier.sort()]).toEqual([false, used.toSorted()]);
    used.push(key);
  }
  expect(used.filter((key) => project.stateText().includes(key))).toEqual([]);
  for (const BACKUP of [undefined, "2"]) {
    const { status, output } = await project.preview({ env: { BACKUP }, mayFail: true });
    expect([status !== 0, output]).toEqual([
      true,
      expect.stringContaining("would go back to a key that was rotated out"),
    ]);
  }
});

test("a new SSH key replaces no server, and stays when its revision is taken away", async () => {
  const login = async () => (await project.resources()).find(({ name }) => name === "web-0-setup")?.inputs.clientKey;
  const first = await login();
  const env = { BACKUP: "3", SSH: "2" };
  const steps = [await project.preview({ env }), await project.up({ env })].flatMap((run) => changes(run.steps));
  expect(steps.filter((step) => /-(server|attachment|network)\b/.test(step))).toEqual([]);
  const second = await login();
  expect([second === first, project.stateText().includes("PRIVATE KEY")]).toEqual([false, false]);
  await project.up({ env: { BACKUP: "3" } });
  expect(await login()).toBe(second);
});

test("an SSH key that a transform has named rotates too", async () => {
  const named = createProject({
    name: uniqueName("named"),
    program: `const { HostGroup } = require("pulumi-croft");
      new HostGroup("all", { hosts: { keyRevision: process.env.SSH }, transform: { sshKey: { name: "ours" } } });`,
  });
  const names = [];
  for (const SSH of [undefined, "2"]) {
    await named.up({ env: { SSH } });
    names.push((await named.resources()).find(({ name }) => name === "all-ssh-key")?.inputs.name);
  }
  expect(names).toEqual(["ours", expect.stringMatching(/^ours\.\w{8}$/)]);
});
