import { provider, refusalsOf, type Sections } from "../../components/inventory-provider";

const scope = { cloud: "acme", environment: "prod" };
const byId = (entries: { id?: string; name: string }[]) =>
  Object.fromEntries(entries.map((one) => [one.id ?? one.name, one]));
const said = (olds: object, news: object) =>
  refusalsOf(olds as Sections, news as Sections).map(({ message, fix }) => `${message} ${fix}`);
const expectWords = (found: string[], words: string | null) =>
  expect(found).toEqual(words === null ? [] : [expect.stringContaining(words)]);

const service = (name: string, rest: object = {}, protect = true) => ({
  ...{ id: name, name, type: "DockerService", scope, instances: 1, stateless: false },
  parts: { "the volume data": protect, "the volume backup": protect },
  ...rest,
});
const worker = (name: string, rest: object = {}) =>
  service(name, { stateless: true, parts: { addresses: false }, ...rest });

test.each([
  ["added", [service("a")], [service("a"), service("b")], null],
  ["removed", [service("a")], [], 'put it back with "protect: false"'],
  ["removed once unprotected", [service("a", {}, false)], [], null],
  ["renamed", [service("a")], [service("b")], '"renamedFrom: a"'],
  ["renamed while unprotected", [service("a", {}, false)], [service("b")], '"renamedFrom: a"'],
  ["renamed with the key", [service("a")], [service("b", { id: "a" })], null],
  ["renamed, and the key then dropped", [service("b", { id: "a" })], [service("b")], "Its renamedFrom was removed"],
  ["renamed with a misspelt key", [service("a")], [service("b", { id: "c" })], 'It has "renamedFrom: c"'],
  ["swapped for another type", [service("a", {}, false)], [service("b", { type: "GarageService" })], null],
  ["stateless and renamed", [worker("a")], [worker("b")], null],
  ["stateless, protected and removed", [worker("a", { parts: { addresses: true } })], [], "would delete addresses"],
  ["made stateless", [service("a")], [worker("a")], "Making it stateless would delete"],
  ["made stateless once unprotected", [service("a", {}, false)], [worker("a")], null],
  ["given another type", [service("a")], [service("a", { type: "GarageService" })], "Changing the type"],
  ["given fewer instances", [service("a", { instances: 2 })], [service("a", { parts: {} })], "Reducing the instances"],
  [
    "left with no backups",
    [service("a")],
    [service("a", { parts: { "the volume data": true } })],
    'protected resources of the service "a": the volume backup.',
  ],
  [
    "in a renamed environment",
    [service("a", {}, false)],
    [service("a", { scope: { ...scope, environment: "live" } })],
    'back to "prod"',
  ],
  ["stateless in a renamed platform", [worker("a")], [worker("a", { scope: { ...scope, cloud: "b" } })], null],
])("a service that is %s", (_, olds, news, words) =>
  expectWords(said({ services: byId(olds) }, { services: byId(news) }), words),
);

const member = (name: string, rest: object = {}) => ({ kind: "database", service: "db", name, ...rest });

test.each([
  ["removed", [member("a")], [], null],
  ["renamed", [member("a")], [member("b")], '"renamedFrom: a"'],
  ["renamed with the key", [member("a")], [member("b", { renamedFrom: "a" })], null],
  ["renamed with a misspelt key", [member("a")], [member("b", { renamedFrom: "c" })], '"renamedFrom: a"'],
  ["renamed beside a removed one", [member("a"), member("c")], [member("b", { renamedFrom: "a" })], null],
  ["moved to another service", [member("a")], [member("a", { id: "two/a", service: "two" })], "copy the data"],
  ["removed while another service gets one", [member("a")], [member("b", { service: "two" })], null],
  ["a renamed bucket", [member("a", { kind: "bucket" })], [member("b", { kind: "bucket" })], "copy the data"],
])("a member that is %s", (_, olds, news, words) =>
  expectWords(said({ members: byId(olds) }, { members: byId(news) }), words),
);

test.each([
  [{ majorVersion: 16 }, { majorVersion: 17 }, "set upgradeFrom: 16"],
  [{ majorVersion: 16 }, { majorVersion: 17, upgradeFrom: 16 }, null],
  // The upgrade may have failed, and the first start too.
  [{ majorVersion: 17, upgradeFrom: 16 }, { majorVersion: 16 }, null],
  [{ majorVersion: 17, upgradeFrom: 16 }, { majorVersion: 17 }, null],
  [{ majorVersion: 18 }, { majorVersion: 17, protected: false }, null],
])("PostgreSQL from %j to %j", (...[old, wanted, words]) => {
  const [olds, news] = [old, wanted].map((it) => ({ clusters: { db: { server: "db-0", protected: true, ...it } } }));
  expectWords(said(olds, news), words);
});

const bucket = (name: string, rest: object = {}) => ({
  ...{ name, stored: `acme-prod-${name}`, generated: false, scope, managed: true, protected: true, ...rest },
});
const retained = { protected: false };

test.each([
  ["removed", [bucket("a")], [], "is protected, and would be deleted"],
  ["retained and removed", [bucket("a", retained)], [], null],
  ["retained and renamed", [bucket("a", retained)], [bucket("b")], '"bucketName: acme-prod-a"'],
  ["renamed with its name in the store", [bucket("a")], [bucket("b", { stored: "acme-prod-a" })], '"onDelete: retain"'],
  ["retained and adopted", [bucket("a", retained)], [bucket("b", { stored: "acme-prod-a" })], null],
  [
    "adopted by its generated name",
    [bucket("a", { ...retained, generated: true })],
    [bucket("b", { stored: "acme-prod-a-1f" })],
    null,
  ],
  ["only described, and renamed", [bucket("a", { managed: false })], [bucket("b")], null],
  [
    "given another name in the store",
    [bucket("a")],
    [bucket("a", { stored: "x", scope: undefined })],
    "without its objects",
  ],
  ["retained, and given another", [bucket("a", retained)], [bucket("a", { stored: "x", scope: undefined })], null],
  [
    "retained in a renamed platform",
    [bucket("a", retained)],
    [bucket("a", { stored: "b-prod-a", scope: { ...scope, cloud: "b" } })],
    'back to "acme"',
  ],
])("a bucket that is %s", (_, olds, news, words) =>
  expectWords(said({ buckets: byId(olds) }, { buckets: byId(news) }), words),
);

test.each([
  [{}, true, 'would lose the value of "k"'],
  [{}, false, null],
  [{ k: { fixed: true, recipe: "long" } }, true, "would need a new value"],
  [{ k: { fixed: false } }, true, null],
])("a key that never rotates becomes %j, with protection %s", (keys, keepsKeys, words) => {
  const secrets = (entry: object) => ({ secrets: { s: { subject: "S", keepsKeys, ...entry } } });
  expectWords(said(secrets({ keys: { k: { fixed: true, recipe: "short" } } }), secrets({ keys })), words);
});

test("what is protected may be neither removed nor replaced, and what is not leaves no trace", async () => {
  const objects = (entry: object) => ({ objects: { g: { subject: "G", protected: true, identity: "a", ...entry } } });
  for (const news of [{}, objects({ identity: "b" })]) expectWords(said(objects({}), news), "G is protected");
  const holdings = { ...objects({ protected: false }), services: byId([worker("a")]) } as Sections;
  expect(await provider.check?.({} as never, { holdings })).toEqual({
    inputs: { holdings: { objects: {}, secrets: {}, services: {} } },
  });
});
