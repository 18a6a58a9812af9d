import { X509Certificate } from "node:crypto";
import fc from "fast-check";
import { parse } from "yaml";
import { UNKNOWN } from "../../components/core/pulumi/provider";
import { seedOf } from "../../components/secrets/annotations";
import { advanceClock } from "../../components/secrets/record/clock-provider";
import { advance, type SecretRecord } from "../../components/secrets/record/rotation";
import { provider } from "../../components/secrets/record/provider";
import { keyStatuses } from "../../components/secrets/state";
import { render } from "../../components/secrets/template";
import { newAuthority } from "../../sandbox/world/certificates";
import { load, mistakes } from "../support/files";

const DAY = 86_400_000;
const iso = (days: number) => new Date(days * DAY).toISOString();

/** One run of a program with the key `a`, on that day. */
function run(
  old: SecretRecord | undefined,
  day: number,
  candidate: unknown,
  { policy = {}, key = {}, ...request } = {},
) {
  const a = {
    recipe: "r",
    parts: { value: "a" },
    policy: { rotate: true, ...policy },
    candidate: candidate === UNKNOWN ? candidate : candidate && { a: candidate },
    ...key,
  };
  return advance(old, { subject: "S", touch: true, givenChanged: false, keys: { a }, ...request }, day * DAY);
}

describe("a record", () => {
  const policy = { age: 30 * DAY, overlap: DAY };
  const first = run(undefined, 0, "one", { policy });

  test("keeps its value, whatever the candidate, until it is due", () => {
    expect(run(first, 29, "two", { policy })).toEqual(first);
    expect(run(first, 29, UNKNOWN, { policy })).toEqual(first);
    expect(run(first, 9999, "two").values).toEqual({ a: "one" });
  });

  test("rotates once when due, and keeps the previous value for the overlap", () => {
    const rotated = run(first, 100, "two", { policy });
    expect(rotated.values).toEqual({ a: "two", "a.previous": "one" });
    expect(rotated.history).toMatchObject({
      generatedAt: iso(0),
      regeneratedAt: iso(100),
      regeneratedTimes: 1,
      keys: { a: { dueAt: iso(130) } },
    });
    expect(run(rotated, 100.5, "two", { policy })).toEqual(rotated);
    expect(run(rotated, 101, "two", { policy })).toMatchObject({ history: { regeneratedTimes: 1, changes: 3 } });
    expect(run(rotated, 101, "two", { policy }).values).toEqual({ a: "two" });
  });

  test("counts an age that is added later from when the value was made", () => {
    const ageless = run(undefined, 0, "one");
    expect(run(ageless, 31, "two", { policy, key: { tick: iso(31) } }).values.a).toBe("two");
    expect(run(ageless, 10, "two", { policy, key: { tick: iso(10) } }).history.keys.a.dueAt).toBe(iso(30));
  });

  test("rotates for a new revision or recipe, but not when a revision is removed", () => {
    const demanded = run(first, 1, "two", { policy: { revision: "x" } });
    expect(demanded.values).toEqual({ a: "two" });
    expect(run(demanded, 2, "three").values).toEqual({ a: "two" });
    expect(run(first, 1, "two", { key: { recipe: "other" } }).values).toEqual({ a: "two" });
  });

  test("refuses to reshape a value that never rotates", () => {
    expect(() => run(first, 1, "two", { policy: { rotate: false }, key: { recipe: "other" } })).toThrow(
      /never rotates/,
    );
  });

  test("refuses to lose a value that never rotates, unless protection is lifted or it rotates again", () => {
    const fixed = run(undefined, 0, "one", { policy: { rotate: false } });
    expect(() => run(fixed, 1, "two", { keys: {}, protect: true })).toThrow('would lose the value of "a"');
    expect(run(fixed, 1, "two", { keys: {}, protect: false }).values).toEqual({});
    expect(run(run(fixed, 1, "one"), 2, "two", { keys: {}, protect: true }).values).toEqual({});
  });

  test("tells each key's own status", () => {
    const key = (name: string, policy: object) => ({
      recipe: "r",
      parts: { value: name },
      policy,
      candidate: { [name]: JSON.stringify(policy) },
    });
    const keys = (revision: string) => ({ a: key("a", { rotate: true, revision }), b: key("b", { rotate: false }) });
    const { history } = run(run(undefined, 0, "", { keys: keys("1") }), 1, "", { keys: keys("2") });
    expect(keyStatuses("s", history, undefined, DAY).map(({ status }) => status)).toEqual(["regenerated", "generated"]);
  });

  test("is left as it is with touch: false, and stays empty", () => {
    expect(run(first, 100, undefined, { policy, touch: false, key: { recipe: "other" } }).values).toEqual({ a: "one" });
    expect(run(undefined, 0, undefined, { touch: false }).values).toEqual({});
  });

  test("keeps its value when generation fails, and says so until it works", () => {
    const failed = run(first, 31, undefined, { policy, key: { failure: "no CA." } });
    expect(failed).toMatchObject({ values: { a: "one" }, history: { failure: expect.stringContaining("no CA.") } });
    expect(run(failed, 32, "two", { policy }).history.failure).toBeUndefined();
    expect(() => run(undefined, 0, undefined, { key: { failure: "no CA." } })).toThrow("no CA.");
  });

  test("takes over a value with its dates, even an overdue one, which rotates on the next run", () => {
    const seed = { data: { a: "theirs" }, generatedAt: iso(1), regeneratedAt: iso(5), regeneratedTimes: 4 };
    const adopted = run(undefined, 50, "one", { policy, seed });
    expect(adopted).toMatchObject({
      values: { a: "theirs" },
      history: { generatedAt: iso(1), regeneratedTimes: 4, keys: { a: { dueAt: iso(35) } } },
    });
    expect(run(adopted, 50, "one", { policy, seed })).toMatchObject({
      values: { a: "one" },
      history: { regeneratedTimes: 5 },
    });
  });

  test("renews a certificate that was taken over by its own end", () => {
    const { cert } = newAuthority();
    const key = { parts: { value: "a", certificate: "crt" } };
    const options = {
      policy: { age: 99 * 365 * DAY, renewBefore: DAY },
      key,
      seed: { data: { a: "k", crt: btoa(cert) } },
    };
    const { dueAt } = run(undefined, Date.now() / DAY, "one", options).history.keys.a;
    expect(Date.parse(dueAt)).toBe(Date.parse(new X509Certificate(cert).validTo) + 1000 - DAY);
    expect(() => run(undefined, 0, "one", { ...options, seed: { data: { a: "k" } } })).toThrow(/only one of/);
  });

  test("and its clock rotate on every run that finds it due and on no other, however runs are spaced or cut short", () => {
    const runs = fc.array(fc.record({ gap: fc.integer({ min: 1, max: 45 }), cutShort: fc.boolean() }), {
      maxLength: 30,
    });
    const property = fc.property(runs, (steps) => {
      let [day, clock, record]: [number, object, SecretRecord?] = [0, {}];
      for (const { gap, cutShort } of steps) {
        day += gap;
        const keys = { a: { age: policy.age, identity: "" } };
        clock = { keys, ticks: advanceClock(clock, keys, day * DAY) };
        if (cutShort) continue;
        const { count, at } = clock.ticks.a;
        const next = run(record, day, `v${count}`, { policy, key: { tick: at } });
        if (record)
          expect(next.values.a !== record.values.a).toBe(Date.parse(record.history.keys.a.dueAt) <= day * DAY);
        record = next;
      }
    });
    fc.assert(property, { seed: 1 });
  });

  test("that moves to a new clock rotates when it was due, keeps its overlaps, and comes back into step", () => {
    const days = (max: number) => fc.integer({ min: 1, max });
    const property = fc.property(days(29), days(25), days(3), (moved, overlap, oldCount) => {
      const policy = { age: 30 * DAY, overlap: overlap * DAY };
      const keys = { a: { age: policy.age, identity: "" } };
      let record = run(undefined, 0, `v${oldCount}`, { policy, key: { tick: iso(0) } });
      let clock: object = {};
      const rotations = [0];
      for (let day = moved; day <= 300; day++) {
        clock = { keys, ticks: advanceClock(clock, keys, day * DAY) };
        const { count, at } = clock.ticks.a;
        // A provider makes a new value whenever the count changes.
        const candidate = count === oldCount && day < moved + 30 ? `v${oldCount}` : `v${count} of ${at}`;
        const next = run(record, day, candidate, { policy, key: { tick: at } });
        if (next.values.a !== record.values.a) rotations.push(day);
        record = next;
      }
      const lives = rotations.slice(1).map((day, index) => day - rotations[index]);
      expect([lives[0], lives.at(-1), Math.max(...lives)]).toEqual([30, 30, 30]);
      expect(Math.min(...lives)).toBeGreaterThanOrEqual(Math.max(15, overlap));
      expect(record.history.keys.a.since).toBe(clock.ticks.a.at);
    });
    fc.assert(property, { seed: 1 });
  });

  test("whose clock ticked without it is reported as failed", () => {
    const ticked = run(undefined, 0, "one", { policy, key: { tick: iso(0) } });
    expect(keyStatuses("s", ticked.history, { a: { count: 1, at: iso(0) } }, 31 * DAY)).toMatchObject([
      { status: "generated", due: true },
    ]);
    expect(keyStatuses("s", ticked.history, { a: { count: 2, at: iso(31) } }, 31 * DAY)).toMatchObject([
      { status: "failed" },
    ]);
  });
});

describe("adopt, set on a secret that has values already,", () => {
  const keys = { a: { recipe: "r", parts: { value: "a" }, policy: { rotate: true }, candidate: { a: "generated" } } };
  const check = async (olds: object, news: object, seed?: object) =>
    (
      await provider.check(olds, {
        label: "ns/a",
        values: {},
        request: { subject: "S", touch: true, keys, seed },
        ...news,
      })
    ).inputs;

  test("takes the live Secret's, once, and again if it comes to mean another Secret", async () => {
    const adopted = await check(await check({}, {}), { adopt: true }, { data: { a: "live" } });
    expect(adopted.values).toEqual({ "key:a": "live" });
    expect(await check(adopted, { adopt: true }, { data: { a: "drifted" }, byCroft: true })).toEqual(adopted);
    expect((await check(adopted, { adopt: true, label: "ns/b" }, { data: { a: "other" } })).values).toEqual({
      "key:a": "other",
    });
  });

  test("is refused where the Secret is its own", async () => {
    await expect(
      check(await check({}, {}), { adopt: true }, { data: { a: "generated" }, byCroft: true }),
    ).rejects.toThrow("adopting the Secret would delete it");
  });
});

test("a placeholder is not taken over", () => {
  const data = { real: btoa("x"), empty: "", known: btoa("changeme"), listed: btoa("y") };
  const annotations = { "generator.secrets.gitlab.com/keys": "listed" };
  expect(seedOf(data, annotations, ["changeme"]).data).toEqual({ real: data.real });
  expect(seedOf(data, { ...annotations, "generator.secrets.gitlab.com/status": "generated" }, []).data).toHaveProperty(
    "listed",
  );
});

test("any value survives a URL, JSON or YAML template", () => {
  const tricky = fc.constantFrom("no", "1e3", "0o7", "{{b}}", "$&", "a: b\n- c", "@:/?#", "~", "\u2028\u0085\x7f");
  const property = fc.property(fc.oneof(tricky, fc.string({ unit: "binary", minLength: 1 })), (a) => {
    const url = new URL(render({ name: "t", url: "postgres://u:{{a}}@db/x?p={{ a }}" }, { a }));
    expect([decodeURIComponent(url.password), url.searchParams.get("p"), url.host]).toEqual([a, a, "db"]);
    const data = { list: ["{{a}}", 1], text: "<{{a}}>", no: true };
    const expected = { list: [a, 1], text: `<${a}>`, no: true };
    expect(JSON.parse(render({ name: "t", json: data }, { a }))).toEqual(expected);
    const yaml = render({ name: "t", yaml: data }, { a });
    for (const version of ["1.1", "1.2"] as const) expect(parse(yaml, { version })).toEqual(expected);
    // Strict readers refuse these unescaped, or take them for line breaks.
    expect(yaml).not.toMatch(/[\x7f-\x9f\u2028\u2029\ufffe\uffff]/);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test.each([
  ["{ keys: [a, a] }", /given twice/],
  ["{ keys: [a], static: { a: b } }", /given twice/],
  ["{ keys: [{ name: a, format: uuid, length: 3 }] }", /no effect on a key of format uuid/],
  ["{ keys: [a], dnsNames: [a.example] }", /no effect on any/],
  ["{ keys: [a], format: alphabet }", /required by the format/],
  ["{ keys: [{ name: a, rotate: false, age: 1d }] }", /never rotates/],
  ["{ type: kubernetes.io/ssh-auth, algorithm: rsa, bits: 1024 }", /2048, 3072, 4096/],
  ["{ type: kubernetes.io/tls, validity: 10d, renewBefore: 10d }", /shorter than the validity/],
  ["{ type: kubernetes.io/tls, issuer: nobody }", /no secret named "nobody"/],
  ["{ type: kubernetes.io/tls, isCa: true, issuer: s }", /needs its own value/],
  ["{ keys: [a], templates: [{ name: t, url: '{{b}}' }] }", /no key named "b"/],
  ["{ keys: [a], format: bytes, templates: [{ name: t, text: '{{a}}' }] }", /raw bytes/],
  ["{ keys: [a], adopt: true }", /needs a Kubernetes namespace/],
  ["{ staticBase64: { a: 'not base64' } }", /must be base64/],
  ["{}", /is required/],
  ["{ keys: [a], rotate: false, age: 1d }", /none of the secret's keys rotates/],
  ["{ type: kubernetes.io/tls, dnsNames: [192.0.2.1] }", /must be a host name/],
])("refuses %s", (secret, message) => {
  expect(mistakes(`name: a\nsecrets: [${secret.replace("{", "{ name: s,")}]`)).toMatchObject([
    { message: expect.stringMatching(message) },
  ]);
});

describe("an annotated Secret", () => {
  const manifest = (
    annotations: Record<string, unknown>,
    rest = "type: Opaque\ndata:\n  username: YWRtaW4=\n  password: b2xk",
  ) =>
    ["kind: Secret", "metadata:", "  name: test", "  namespace: demo", "  annotations:"]
      .concat(
        Object.entries(annotations).map(([key, value]) => `    generator.secrets.gitlab.com/${key}: ${value}`),
        rest,
      )
      .join("\n");
  const options = (text: string) => ({ files: { "m.yaml": text } });
  const CONFIG = "name: a\nmanifests: [m.yaml]";
  const read = (text: string) => load(CONFIG, options(text)).secrets[0];
  const parameters = { touch: true, keys: "password, token", age: "30d", length: 32, format: "alphanumeric" };

  test("is read with unquoted values, and its placeholder is dropped", () => {
    expect(read(manifest(parameters))).toEqual({
      ...parameters,
      name: "test",
      namespace: "demo",
      type: "Opaque",
      keys: ["password", "token"],
      static: { username: "admin" },
    });
  });

  test("with a status keeps its values and dates", () => {
    const status = { status: "regenerated", "generated-at": '"2022-01-01T14:07:47+02:00"', "regenerated-times": 1 };
    expect(read(manifest({ ...parameters, ...status })).initial).toEqual({
      data: { password: "b2xk" },
      generatedAt: "2022-01-01T14:07:47+02:00",
      regeneratedTimes: 1,
    });
  });

  test("of a key's type takes the format for the algorithm", () => {
    expect(
      read(
        manifest(
          { keys: "ssh-privatekey", format: "RSA", length: 4096 },
          "type: kubernetes.io/ssh-auth\ndata: { blob: /w== }",
        ),
      ),
    ).toMatchObject({
      algorithm: "rsa",
      bits: 4096,
      staticBase64: { blob: "/w==" },
    });
  });

  test("has its mistakes placed", () => {
    expect(mistakes(CONFIG, options(manifest({ keys: "a", age: "soon", lenght: 3 }))).map(({ line }) => line)).toEqual([
      7, 8,
    ]);
    expect(mistakes(CONFIG, options(manifest(parameters).replace(/^ +/gm, "")))).toMatchObject([
      { fix: expect.stringContaining("indent") },
    ]);
  });
});
