// The clock that a platform's secrets share. Each test starts from what the one before it left.
import { changes, createProject, CROFT, secretData, uniqueName } from "../support";

const DAY = 86_400_000;
const name = uniqueName("clock");
const secrets = [
  { name: "often", keys: ["password"], age: "10d" },
  { name: "seldom", keys: ["password"], age: "30d" },
];
const program = `
const { PLATFORM = "p" } = process.env;
const aliases = PLATFORM === "p" ? [] : [{ name: "p" }];
new (require("pulumi-croft").Platform)(PLATFORM, ${JSON.stringify({ name, namespace: name, secrets })}, { aliases });`;
const project = createProject({ program });

const passwords = () => Promise.all(secrets.map(async (secret) => (await secretData(name, secret.name)).password));
const statuses = async () =>
  JSON.parse((await project.exec([...CROFT, "secrets", "status", "--json"])).stdout)
    .sort((a, b) => a.secret.localeCompare(b.secret))
    .map(({ status }) => status);
const pass = (days: number) => project.backdate(["p-clock", "p-often-record", "p-seldom-record"], days * DAY);

test("an up rotates the secret that is due, and leaves the other alone", async () => {
  await project.up();
  const before = await passwords();
  pass(11);
  expect(changes((await project.up()).steps)).toEqual([
    "replace p-often-key+password",
    ...["clock", "often-content", "often-record"].map((part) => `update p-${part}`),
    // Its annotation has the date that `pass` has moved.
    "update p-seldom-content",
  ]);
  const after = await passwords();
  expect([after[0] === before[0], after[1] === before[1]]).toEqual([false, true]);
});

test("a rotation that got no further than the clock shows as failed, and the next up finishes it", async () => {
  const before = await passwords();
  pass(11);
  const { urn } = (await project.resources()).find((resource) => resource.name === "p-clock");
  await project.up({ args: ["--target", urn] });
  expect([await statuses(), await passwords()]).toEqual([["failed", "generated"], before]);
  await project.up();
  expect([await statuses(), (await passwords())[0] === before[0]]).toEqual([["regenerated", "generated"], false]);
});

test("a platform that is renamed with an alias keeps its times", async () => {
  const { steps } = await project.preview({ env: { PLATFORM: "q" } });
  expect(changes(steps).filter((change) => /clock|key\+|content/.test(change))).toEqual([]);
});
