// The bucket provider against real servers, called as the engine calls it. That spares a Pulumi run for each case.
import dns from "node:dns";
import net from "node:net";
import { provider } from "../../components/s3/bucket-provider";
import { resolveCors } from "../../components/s3/cors";
import { resolveEndpoint } from "../../components/s3/references";
import { newAuthority } from "../../sandbox/world/certificates";
import { freePorts, uniqueName } from "../support";
import { type Garage, startGarage } from "../support/garage";
import { assumeRole, bucketNames, minio, s3Client, type StoreAccess } from "../support/s3";
import { skipPauses } from "../support/skip-pauses";

let garage: Garage;
beforeAll(async () => void (garage = await startGarage()));
afterAll(() => garage.stop());
skipPauses();

function bucket({ url, region, ca, accessKey, secretKey }: StoreAccess, rest = {}, tls = ca && { ca }) {
  const endpoint = resolveEndpoint({ url, region }, tls);
  return {
    bucketName: uniqueName("bucket"),
    endpoint,
    ca,
    accessKey,
    secretKey,
    owner: "o/p/s/b",
    adopt: false,
    onDelete: "delete",
    ...rest,
  };
}

async function expectFailure(state: ReturnType<typeof bucket>, cause: RegExp) {
  const error = await provider.create(state).catch((caught) => caught);
  expect(error.message).toMatch(cause);
  expect(error.message).not.toContain(state.accessKey ?? "\0");
}

describe.each([
  ["MinIO", () => minio],
  ["Garage", () => garage],
])("on %s", (_, store) => {
  test.each([
    [{ accessKey: `GK${"0".repeat(24)}` }, /does not know the access key/],
    [{ secretKey: "0".repeat(64) }, /the secret key is wrong/],
    [{ region: "mars-1" }, /the region "mars-1" is wrong/],
    [{ accessKey: undefined, secretKey: undefined }, /not allowed without credentials/],
  ])("%j fails, and names the cause", (wrong, cause) => expectFailure(bucket({ ...store(), ...wrong }), cause));

  test("a name that is taken is refused, unless the bucket is this stack's or is adopted", async () => {
    const first = bucket(store());
    await provider.create(first);
    await provider.create(first);
    const second = { ...first, owner: "o/p/other/b" };
    await expect(provider.create(second)).rejects.toThrow("belongs to o/p/s/b");
    await provider.create({ ...second, adopt: true });
    await provider.delete("", first);
    expect(await bucketNames(store())).toContain(first.bucketName);
    await provider.delete("", second);
    expect(await bucketNames(store())).not.toContain(first.bucketName);
    await provider.delete("", second);

    await expect(provider.create({ ...first, adopt: true })).rejects.toThrow(/no bucket .* to adopt/);
    await s3Client(store()).createBucket({ Bucket: first.bucketName });
    await expect(provider.create(first)).rejects.toThrow("was not made by this stack");
  });

  test("a bucket that holds objects is not deleted, replaced or emptied unless asked", async () => {
    const state = bucket(store());
    await provider.create(state);
    const keys = [" <a&b>\r.txt ", "007", "ü/+%20?#", ...Array.from({ length: 20 }, (_, i) => `n/${i}`)];
    for (const Key of keys) await s3Client(store()).putObject({ Bucket: state.bucketName, Key, Body: "x" });
    const elsewhere = bucket(store() === minio ? garage : minio, { bucketName: state.bucketName });
    await expect(provider.delete("", state)).rejects.toThrow("holds objects");
    await expect(provider.diff("", state, { ...state, bucketName: "renamed" })).rejects.toThrow("holds objects");
    await expect(provider.diff("", state, elsewhere)).rejects.toThrow("holds objects");
    await s3Client(store()).headObject({ Bucket: state.bucketName, Key: "007" });

    const allowed = { ...state, onDelete: "empty" };
    expect(await provider.diff("", allowed, elsewhere)).toMatchObject({ replaces: ["endpoint"] });
    await provider.delete("", allowed);
    expect(await bucketNames(store())).not.toContain(state.bucketName);
  });

  test("rules that were never declared are left alone, and those no longer declared are removed", async () => {
    const state = bucket(store(), { rules: [{ prefix: "a&b/", days: 3 }] });
    const { rules, ...silent } = state;
    await provider.create(state);
    await provider.update("", silent, silent);
    expect((await provider.read("", state)).props.rules).toEqual(rules);
    await provider.update("", state, silent);
    expect((await provider.read("", state)).props.rules).toEqual([]);
  });
});

test("temporary keys manage a bucket, and a missing or wrong session token is named as the cause", async () => {
  const [keys, others] = [await assumeRole(), await assumeRole()];
  const state = bucket(minio, { ...keys, versioning: true });
  await expectFailure({ ...state, sessionToken: undefined }, /the keys are temporary\. Also give their sessionToken/);
  await expectFailure(
    { ...state, sessionToken: others.sessionToken },
    /have expired, or the session token does not belong to them/,
  );
  await provider.create(state);
  expect((await provider.read("", state)).props.versioning).toBe(true);
  expect(await provider.diff("", state, { ...state, sessionToken: others.sessionToken })).toEqual({ changes: true });
  await provider.delete("", state);
  expect(await bucketNames(minio)).not.toContain(state.bucketName);
});

test("a bucket that becomes a reference is kept, and can be managed again", async () => {
  const state = bucket(minio, { onDelete: "empty" });
  await provider.create(state);
  const reference = bucket({ url: "http://127.0.0.1:1" }, { bucketName: state.bucketName, reference: true });
  expect(await provider.diff("", state, reference)).toEqual({ changes: true });
  await provider.update("", state, reference);
  await provider.read("", reference);
  await provider.delete("", reference);
  expect(await bucketNames(minio)).toContain(state.bucketName);
  await expect(provider.update("", reference, { ...state, owner: "other" })).rejects.toThrow("belongs to");
  await provider.update("", reference, state);
});

test("old versions count as objects", async () => {
  const state = bucket(minio, { versioning: true, rules: [{ prefix: "", noncurrentDays: 30 }] });
  await provider.create(state);
  const object = { Bucket: state.bucketName, Key: "a" };
  await s3Client(minio).putObject({ ...object, Body: "x" });
  await s3Client(minio).deleteObject(object);
  await expect(provider.delete("", state)).rejects.toThrow("holds objects");
  await provider.delete("", { ...state, onDelete: "empty" });
  expect(await provider.read("", state)).toEqual({});
});

test("a new address of the same store replaces nothing", async () => {
  const state = bucket(garage);
  await provider.create(state);
  const moved = bucket(
    { ...garage, url: garage.url.replace("127.0.0.1", "localhost") },
    { bucketName: state.bucketName },
  );
  expect(await provider.diff("", state, moved)).toEqual({ changes: true });
});

test("a virtual-hosted bucket is asked for by its own host name", async () => {
  const { lookup } = dns;
  const resolver = jest
    .spyOn(dns, "lookup")
    .mockImplementation((_name, options, done) => lookup("127.0.0.1", options, done));
  const endpoint = resolveEndpoint(
    { host: "s3.localhost", port: garage.port, region: "garage", accessStyle: "virtualHosted" },
    "none",
  );
  const state = bucket(garage, { endpoint, rules: [{ prefix: "", days: 1 }] });
  await provider.create(state);
  expect(resolver.mock.calls[0][0]).toBe(`${state.bucketName}.s3.localhost`);
  resolver.mockRestore();
  expect(await bucketNames(garage)).toContain(state.bucketName);
});

test("a setting that the store lacks is an error, and leaves no bucket behind", async () => {
  const cases = [
    [garage, { versioning: true }, /does not support the versioning/],
    [garage, { rules: [{ prefix: "", days: 9, noncurrentDays: 1 }] }, /does not support the expiry rules/],
    [minio, { rules: [{ prefix: "", days: 9, abortDays: 1 }] }, /does not support the expiry rules/],
  ] as const;
  await Promise.all(
    cases.map(async ([store, settings, message]) => {
      const state = bucket(store, settings);
      await expect(provider.create(state)).rejects.toThrow(message);
      expect(await bucketNames(store)).not.toContain(state.bucketName);
    }),
  );
});

test("CORS rules let a browser upload from each origin, are read back, and go when they are no longer declared", async () => {
  const origins = ["https://a.example", "http://localhost:3000"];
  const plain = bucket(garage);
  const state = { ...plain, cors: resolveCors([{ origins }]) };
  const allowed = async (origin: string) => {
    const headers = {
      origin,
      "access-control-request-method": "PUT",
      "access-control-request-headers": "content-type",
    };
    const answer = await fetch(`${garage.url}/${plain.bucketName}/a`, { method: "OPTIONS", headers });
    return answer.ok ? answer.headers.get("access-control-allow-origin") : null;
  };
  // Garage looks for the rules only under a bucket's global name.
  await garage.admin("bucket", "create", plain.bucketName);
  await garage.admin("bucket", "allow", "--read", "--write", "--owner", plain.bucketName, "--key", garage.accessKey);
  await provider.create({ ...state, adopt: true });
  expect(await Promise.all([...origins, "https://b.example"].map(allowed))).toEqual([...origins, null]);
  expect((await provider.read("id", state)).props.cors).toEqual(state.cors);

  await provider.update("id", state, plain);
  expect(await allowed(origins[0])).toBe(null);
  expect((await provider.read("id", state)).props.cors).toEqual([]);
  await expectFailure(bucket(minio, { cors: state.cors }), /does not support the CORS rules/);
});

test("a private CA passes, and any other fails with a message that says so", async () => {
  await provider.create(bucket(minio));
  await provider.create(bucket({ ...minio, ca: undefined }, {}, "unverified"));
  await expectFailure(bucket({ ...minio, ca: newAuthority().cert }), /not signed by the CA given in "tls"/);
  await expectFailure(bucket({ ...minio, ca: undefined }), /not signed by a public CA/);
  await expectFailure(bucket({ ...minio, ca: undefined, url: minio.url.replace("https", "http") }), /it expects TLS/);
  await expectFailure(bucket({ ...garage, url: garage.url.replace("http", "https") }), /does not speak TLS/);
});

test("a dead endpoint is named as the cause, whether it refuses or says nothing", async () => {
  const [closed, mute] = await freePorts(2);
  const server = net.createServer((socket) => socket.resume()).listen(mute, "127.0.0.1");
  await Promise.all([
    expectFailure(bucket({ ...garage, url: `http://127.0.0.1:${closed}` }), /connection was refused/),
    expectFailure(bucket({ ...garage, url: `http://127.0.0.1:${mute}` }), /does not answer/),
  ]).finally(() => server.close());
});
