// Buckets on stores that lag, flicker or rewrite rules. Most cases call the provider as the engine does, and skip its pauses.
import { type BucketState, provider } from "../../components/s3/bucket-provider";
import { resolveEndpoint } from "../../components/s3/references";
import { changes, createProject, uniqueName } from "../support";
import { type Habits, type LaggingStore, startLaggingStore } from "../support/lagging-store";
import { bucketNames, minio, s3Client } from "../support/s3";
import { skipPauses } from "../support/skip-pauses";

const kinds = (lag: number): Record<string, Habits> => ({
  hidden: { hidden: lag },
  stale: { stale: lag },
  flickering: { hidden: lag, stale: lag, flickers: true },
  paired: { paired: true },
  untagged: { untagged: true, hidden: lag },
});
const RULES = [{ prefix: "tmp/", days: 7, noncurrentDays: 2 }];
const real = s3Client(minio);
const stores: LaggingStore[] = [];
afterAll(() => stores.forEach((store) => store.close()));

async function start(habits: Habits): Promise<LaggingStore> {
  const store = await startLaggingStore({ ...habits });
  stores.push(store);
  return store;
}

async function bucketOn(habits: Habits, rest: Partial<BucketState> = {}) {
  const store = await start(habits);
  const state: BucketState = {
    bucketName: uniqueName("lag"),
    endpoint: resolveEndpoint({ url: store.url }),
    accessKey: "any-access-key",
    secretKey: "any-secret-key",
    owner: "o/p/s/b",
    adopt: false,
    onDelete: "delete",
    rules: RULES,
    ...rest,
  };
  return { store, state, Bucket: state.bucketName };
}

/** The days of each expiry that MinIO really has. */
async function expiries(Bucket: string): Promise<number[]> {
  const { Rules = [] } = await real.getBucketLifecycleConfiguration({ Bucket }).catch((error) => {
    if (error.name !== "NoSuchLifecycleConfiguration") throw error;
    return {};
  });
  return Rules.flatMap((rule) => rule.Expiration?.Days ?? []);
}

/** The state that the engine keeps of a step that ran out of time. */
async function timedOut(step: Promise<unknown>): Promise<BucketState> {
  const error = await step.catch((caught) => caught);
  expect(error).toMatchObject({ id: expect.any(String), message: expect.stringMatching(/after 3m.*command again/) });
  return error.properties;
}

test("the first up makes a bucket with rules on each kind of store, and a refresh and a second up change nothing", async () => {
  const all = { ...kinds(1500), stale: { stale: 5000 }, hetzner: { location: "fsn1", untagged: true } };
  const buckets = await Promise.all(
    Object.entries(all).map(async ([name, habits]) => ({
      name,
      store: await start(habits),
      bucketName: uniqueName(name),
    })),
  );
  const lines = buckets.map(({ name, store, bucketName }) => {
    // Croft calls only the management address.
    const address =
      name === "hetzner" ? { host: "fsn1.your-objectstorage.com", management: store.url } : { url: store.url };
    const connection = { ...address, credentials: { accessKey: "any-access-key", secretKey: "any-secret-key" } };
    const args = { bucketName, connection, expiry: [{ prefix: "tmp/", after: "7d" }] };
    return `new (require("pulumi-croft").S3Bucket)("${name}", ${JSON.stringify(args)});`;
  });
  const project = createProject({ program: lines.join("\n") });
  await project.up();
  for (const { store, bucketName } of buckets) {
    expect(await expiries(bucketName)).toEqual([7]);
    expect(store.writes.splice(0)).not.toContain("DELETE bucket");
    if (store.habits.flickers) Object.assign(store.habits, { hidden: Infinity, stale: Infinity });
  }
  expect(changes((await project.up({ args: ["--refresh", "--expect-no-changes"] })).steps)).toEqual([]);
  expect(buckets.flatMap(({ store }) => store.writes)).toEqual([]);
});

describe("the provider", () => {
  skipPauses();

  test.each(Object.entries(kinds(30_000)))("creates, changes and deletes a bucket on a %s store", async (_, habits) => {
    const { store, state, Bucket } = await bucketOn(habits, { versioning: !habits.untagged });
    await provider.create(state);
    expect(await expiries(Bucket)).toEqual([7]);
    expect((await provider.read(Bucket, state)).props).toEqual(state);

    const longer = { ...state, rules: [{ prefix: "tmp/", days: 9 }] };
    await provider.update(Bucket, state, longer);
    expect(await expiries(Bucket)).toEqual([9]);
    expect((await provider.read(Bucket, longer)).props).toEqual(longer);

    const { rules, versioning, ...bare } = state;
    await provider.update(Bucket, longer, bare);
    expect(await expiries(Bucket)).toEqual([]);
    expect((await real.getBucketVersioning({ Bucket })).Status).not.toBe("Enabled");
    expect(store.writes).not.toContain("DELETE bucket");

    await provider.delete(Bucket, bare);
    expect(await bucketNames(minio)).not.toContain(Bucket);
  });

  test("hands out a flickering bucket only once it answers steadily", async () => {
    const { store, state, Bucket } = await bucketOn({ hidden: 30_000, flickers: true }, { rules: undefined });
    await provider.create(state);
    for (let turn = 0; turn < 11; turn++) expect((await fetch(`${store.url}/${Bucket}?list-type=2`)).status).toBe(200);
  });

  test.each<Habits>([
    { hidden: Infinity },
    { hidden: Infinity, untagged: true },
    { hidden: Infinity, untagged: true, recreates: true },
    { stale: Infinity },
    { stale: Infinity, untagged: true },
  ])("keeps a bucket that outlasts the wait, and the next up finishes it: %p", async (habits) => {
    const { store, state, Bucket } = await bucketOn(habits);
    const kept = await timedOut(provider.create(state));
    expect((await provider.read(Bucket, kept)).props).toEqual(kept);
    expect(await provider.diff(Bucket, kept, state)).toEqual({ changes: true });

    // It still lags when the next up begins.
    store.habits[habits.hidden ? "hidden" : "stale"] = 30_000;
    store.relapse(Bucket);
    expect(await provider.update(Bucket, kept, state)).toEqual({ outs: state });
    expect(await expiries(Bucket)).toEqual([7]);
    expect(store.writes).not.toContain("DELETE bucket");
    await expect(provider.create({ ...state, owner: "other" })).rejects.toThrow("belongs to o/p/s/b");
  });

  test("deletes an unfinished bucket that is still hidden", async () => {
    const { store, state, Bucket } = await bucketOn({ hidden: Infinity });
    const kept = await timedOut(provider.create(state));
    store.habits.hidden = 60_000;
    store.relapse(Bucket);
    await provider.delete(Bucket, kept);
    expect(await bucketNames(minio)).not.toContain(Bucket);
  });

  test.each(["create", "update"])("removes a rule that is taken back after its %s outlasted the wait", async (step) => {
    const { store, state, Bucket } = await bucketOn({ stale: Infinity });
    const { rules, ...bare } = state;
    if (step === "update") await provider.create(bare);
    const kept = await timedOut(step === "create" ? provider.create(state) : provider.update(Bucket, bare, state));
    store.habits.stale = 0;
    await provider.update(Bucket, kept, bare);
    expect(await expiries(Bucket)).toEqual([]);
  });

  test("writes a change although a stale answer shows it as made", async () => {
    const { store, state, Bucket } = await bucketOn({}, { rules: [{ prefix: "", days: 90 }] });
    const shorter = { ...state, rules: [{ prefix: "", days: 1 }] };
    await provider.create(state);
    await provider.update(Bucket, state, shorter);
    store.habits.stale = 30_000;
    await provider.update(Bucket, shorter, state);
    expect(await expiries(Bucket)).toEqual([90]);
  });

  test("takes no single answer for a deleted bucket, another store or other rules", async () => {
    const { store, state, Bucket } = await bucketOn({}, { onDelete: "empty", versioning: true });
    await provider.create(state);
    store.habits = { hidden: Infinity, stale: Infinity, flickers: true };
    const moved = { ...state, endpoint: { ...state.endpoint, url: "http://alias.invalid" } };
    for (let turn = 0; turn < 6; turn++) {
      expect((await provider.read(Bucket, state)).props).toEqual(state);
      expect(await provider.diff(Bucket, state, moved)).toEqual({ changes: true });
    }
    store.habits = {};
    await real.deleteBucketLifecycle({ Bucket });
    expect((await provider.read(Bucket, state)).props.rules).toEqual([]);
    await real.deleteBucket({ Bucket });
    expect(await provider.read(Bucket, state)).toEqual({});
  });

  test.each([true, false])(
    "leaves another stack's hidden bucket alone (a second create passes: %p)",
    async (recreates) => {
      const { store, state, Bucket } = await bucketOn({ recreates }, { onDelete: "empty" });
      await provider.create(state);
      const other = { ...state, owner: "other", rules: [{ prefix: "", days: 1 }] };
      store.habits.hidden = 30_000;
      await expect(provider.create(other)).rejects.toThrow("belongs to o/p/s/b");
      store.habits = { hidden: Infinity, flickers: true };
      for (let turn = 0; turn < 6; turn++) await provider.delete(Bucket, other);
      expect(await expiries(Bucket)).toEqual([7]);
    },
  );

  test("keeps rules that were never declared on a store that flickers", async () => {
    const { store, state, Bucket } = await bucketOn({ hidden: 30_000, stale: 30_000, flickers: true });
    await provider.create(state);
    store.relapse(Bucket);
    const { rules, ...adopter } = { ...state, owner: "other", adopt: true };
    await provider.create(adopter);
    await provider.update(Bucket, adopter, { ...adopter, versioning: true });
    await provider.delete(Bucket, state);
    expect(await expiries(Bucket)).toEqual([7]);
  });

  test("names a part of a rule that the store drops, without calling it slow", async () => {
    const { state, Bucket } = await bucketOn({ stale: 30_000 });
    await provider.create(state);
    const more = { ...state, rules: [{ ...RULES[0], abortDays: 1 }] };
    await expect(provider.update(Bucket, state, more)).rejects.toThrow("does not support the expiry rules");
  });

  test("moves a bucket that was signed for us-east-1 to its endpoint's region in place", async () => {
    const { store, state, Bucket } = await bucketOn({ untagged: true }, { onDelete: "empty" });
    const { url, region } = resolveEndpoint({ host: "fsn1.your-objectstorage.com" });
    // The URL only names the store. Requests go to the loopback host and port.
    const olds = { ...state, endpoint: { ...state.endpoint, url, region: "us-east-1" } };
    const news = { ...state, endpoint: { ...state.endpoint, url, region } };
    await provider.create(olds);
    await real.putObject({ Bucket, Key: "backup", Body: "kept" });
    store.writes.length = 0;
    expect(await provider.diff(Bucket, olds, news)).toEqual({ changes: true });
    await provider.update(Bucket, olds, news);
    expect([store.region, store.writes]).toEqual(["fsn1", []]);
    expect(await (await real.getObject({ Bucket, Key: "backup" })).Body.transformToString()).toBe("kept");
  });
});
