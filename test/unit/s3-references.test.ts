import { isBucketName } from "../../components/s3/names";
import { fromXml, sameRules, type XmlRule } from "../../components/s3/api/lifecycle";
import { expandTemplate, managementOf, resolveBucket, resolveEndpoint } from "../../components/s3/references";
import { stackableConnection } from "../../components/s3/kubernetes/stackable-specs";
import { storeVariables } from "../../components/s3/variables";
import { load, mistakes } from "../support/files";

const OWN = { accessKey: "bucket", secretKey: "b" };
const SHARED = { secretClass: "connection" };

describe.each([
  ["inline fields", (fields) => [fields, []]],
  ["inline", (fields) => [{ inline: fields }, []]],
  [
    "a name",
    (fields) => [
      "main",
      [
        { name: "other", host: "x" },
        { name: "main", ...fields },
      ],
    ],
  ],
  ["reference", (fields) => [{ reference: "main" }, [{ name: "main", ...fields }]]],
])("a bucket whose connection is %s", (_, form) => {
  describe.each([
    ["the bucket", OWN, undefined, OWN, OWN],
    ["the connection", undefined, SHARED, SHARED, SHARED],
    ["both", OWN, SHARED, OWN, SHARED],
    ["neither", undefined, undefined, "anonymous", "anonymous"],
  ])("with credentials on %s", (_, onBucket, onConnection, forWorkloads, forManagement) => {
    test.each([
      ["none", "http://s3.example:9000", "none", undefined],
      ["unverified", "https://s3.example:9000", "unverified", { none: {} }],
      ["webPki", "https://s3.example:9000", "webPki", { server: { caCert: { webPki: {} } } }],
      [{ ca: "PEM" }, "https://s3.example:9000", "ca", { server: { caCert: { secretClass: "ca" } } }],
      [{ secretClass: "ca" }, "https://s3.example:9000", "ca", { server: { caCert: { secretClass: "ca" } } }],
    ])("and TLS %j", (tls, url, mode, verification) => {
      const [connection, connections] = form({ host: "s3.example", port: 9000, tls, credentials: onConnection });
      const inlined = resolveBucket({ bucketName: "logs", connection, credentials: onBucket }, connections);
      expect(inlined).toMatchObject({ bucketName: "logs", connection: { host: "s3.example", port: 9000, tls } });
      expect(inlined.connection.credentials).toEqual(forWorkloads);
      expect(managementOf(inlined.connection).credentials).toEqual(forManagement);
      expect(resolveBucket(inlined)).toEqual(inlined);

      const endpoint = resolveEndpoint(inlined.connection, inlined.connection.tls);
      expect(storeVariables(endpoint, "logs")).toMatchObject({
        AWS_ENDPOINT_URL: url,
        BUCKET_TLS: mode,
        BUCKET_NAME: "logs",
      });
      expect(stackableConnection(endpoint, { ca: "ca" }).tls?.verification).toEqual(verification);
    });
  });
});

test.each([
  [{ host: "minio", tls: "none" }, "http://minio", 80],
  [{ host: "s3.example" }, "https://s3.example", 443],
  [{ host: "s3.example", port: 80 }, "https://s3.example:80", 80],
  [{ host: "::1", port: 9000 }, "https://[::1]:9000", 9000],
  [{ url: "http://[::1]:9000/" }, "http://[::1]:9000", 9000],
  [{ url: "HTTPS://S3.example:443" }, "https://s3.example", 443],
])("%j is %s", (address, url, port) => expect(resolveEndpoint(address, address.tls)).toMatchObject({ url, port }));

test.each([
  [{ host: "inner", port: 9000, tls: "none" }, "https://outer", { url: "https://outer", tls: "webPki" }],
  [{ host: "inner", port: 9000, tls: { ca: "PEM" } }, "https://outer:8443", { url: "https://outer:8443", tls: "ca" }],
  [{ url: "https://inner:9000", tls: { ca: "PEM" } }, "http://outer", { url: "http://outer", tls: "none" }],
  [{ url: "https://inner:9000", region: "r" }, { host: "outer" }, { url: "https://outer:9000", region: "r" }],
  [{ url: "http://inner:9000" }, { host: "outer", port: 443, tls: "webPki" }, { url: "https://outer", tls: "webPki" }],
  [{ url: "https://inner:9000" }, { tls: "none" }, { url: "http://inner:9000", tls: "none" }],
])("%j is managed through %j", (connection, management, expected) => {
  const resolved = managementOf({ ...connection, management });
  expect(resolveEndpoint(resolved, resolved.tls)).toMatchObject(expected);
});

test.each([
  ["fsn1.your-objectstorage.com", "fsn1"],
  ["HEL1.your-objectstorage.com.", "hel1"],
  ["s3.eu-central-1.amazonaws.com", "eu-central-1"],
  ["s3-eu-west-1.amazonaws.com", "eu-west-1"],
  ["s3-fips.dualstack.us-gov-west-1.amazonaws.com", "us-gov-west-1"],
  ["s3.cn-north-1.amazonaws.com.cn", "cn-north-1"],
  ["bucket.vpce-1a2b.s3.ap-south-1.vpce.amazonaws.com", "ap-south-1"],
  ["s3.us-west-004.backblazeb2.com", "us-west-004"],
  ["s3.eu-central-2.wasabisys.com", "eu-central-2"],
  ["s3.nl-ams.scw.cloud", "nl-ams"],
  ["s3.gra.io.cloud.ovh.net", "gra"],
  ["s3.amazonaws.com", "us-east-1"],
  ["s3-external-1.amazonaws.com", "us-east-1"],
  ["s3.nl-1.wasabisys.com", "us-east-1"],
  ["fsn1.your-objectstorage.com.example", "us-east-1"],
  ["s3.eu-central-1.example", "us-east-1"],
])("%s is signed for %s, unless a region is given", (host, region) => {
  expect([resolveEndpoint({ host }).region, resolveEndpoint({ url: `https://${host}` }).region]).toEqual([
    region,
    region,
  ]);
  expect(resolveEndpoint({ host, region: "given" }).region).toBe("given");
});

describe("rules are compared by meaning", () => {
  const declared = [{ prefix: "tmp/", days: 7, noncurrentDays: 2 }];
  const rule = (rest: object, Prefix = "tmp/"): XmlRule => ({ Status: "Enabled", Filter: { Prefix }, ...rest });
  const [expiry, old] = [{ Expiration: { Days: "7" } }, { NoncurrentVersionExpiration: { NoncurrentDays: "2" } }];
  const [whole, markers] = [rule({ ...expiry, ...old }), { Expiration: { ExpiredObjectDeleteMarker: "true" } }];
  test.each<[string, boolean, XmlRule[]]>([
    ["one rule for each action", true, [rule(old), rule(expiry)]],
    ["a rule for delete markers beside the expiry", true, [rule(markers), whole]],
    ["a prefix outside a filter", true, [{ ...whole, Filter: undefined, Prefix: "tmp/" }]],
    ["a prefix alone in an And", true, [{ ...whole, Filter: { And: { Prefix: "tmp/" } } }]],
    ["a later expiry too", true, [whole, rule({ Expiration: { Days: "9" } })]],
    ["an earlier expiry too", false, [whole, rule({ Expiration: { Days: "1" } })]],
    ["a missing action", false, [rule(expiry), rule(markers)]],
    ["delete markers elsewhere", false, [whole, rule(markers, "")]],
    ["a disabled rule", false, [{ ...whole, Status: "Disabled" }]],
    ["a narrower filter", false, [rule({ ...whole, Filter: { And: { Prefix: "tmp/", ObjectSizeLessThan: "9" } } })]],
    ["a transition too", false, [whole, rule({ Transition: { Days: "1" } })]],
  ])("%s: %p", (_, same, stored) => expect(sameRules(fromXml(stored), declared)).toBe(same));
});

test("a dangling reference lists the known names, and none crosses a namespace", () => {
  const connections = [
    { name: "a", namespace: "here", host: "x" },
    { name: "b", namespace: "here", host: "x" },
    { name: "far", namespace: "there", host: "x" },
  ];
  expect(() => resolveBucket({ namespace: "here", connection: "nothing" }, connections)).toThrow("(known: a, b)");
  expect(() => resolveBucket({ namespace: "here", connection: "far" }, connections)).toThrow(
    /in namespace "there".*cannot cross/,
  );
});

test("a template stands for many buckets", () => {
  expect(expandTemplate({ name: "tenant", each: ["a", "b"], bucketName: "x-{each}", connection: "main" })).toEqual([
    { name: "tenant-a", bucketName: "x-a", connection: "main" },
    { name: "tenant-b", bucketName: "x-b", connection: "main" },
  ]);
});

test.each(["ab", "A-b-c", "a..b", "a.-b", "192.168.0.1", "xn--abc", "abc-s3alias", "a".repeat(64), "-abc"])(
  "%s is no bucket's name",
  (name) => expect(isBucketName(name)).toBe(false),
);

describe("a config", () => {
  const config = (s3: string, top = "namespace: ns") =>
    `name: acme\n${top}\ns3:\n  connections: [{ name: main, host: a }]\n  ${s3}`;

  test.each([
    [
      "buckets: [{ name: b, connection: main, mode: reference, versioning: true }]",
      /does not touch a referenced bucket/,
    ],
    ["buckets: [{ name: b, connection: main, expiry: [{ after: 12h }] }]", /whole days/],
    ["buckets: [{ name: b, connection: main, expiry: [{ prefix: a }] }]", /needs one of: after/],
    ["buckets: [{ name: b, connection: main, namespace: other }]", /no connection named "main"/],
    ["buckets: [{ name: b, connection: { url: 'http://a', tls: webPki } }]", /contradicts the scheme/],
    ["buckets: [{ name: b, connection: { host: 'https://a' } }]", /no scheme or port/],
    ["buckets: [{ name: b, connection: 'https://a/bucket' }]", /no path/],
    ["buckets: [{ name: b, connection: main, credentials: { accessKey: a } }]", /keys come in pairs/],
    ["buckets: [{ name: b, connection: main }]\nsecrets: [{ name: b-bucket, keys: [a] }]", /describes a bucket/],
    ["buckets: [{ name: b, connection: { host: a, tls: true } }]", /webPki; or a map/],
    ["buckets: [{ name: b, claim: { storageClass: rook } }]", /is required/],
    [`buckets: [{ name: b, connection: main, generateName: true, bucketName: ${"a".repeat(60)} }]`, /with its suffix/],
    [
      "buckets: [{ name: a, connection: main, bucketName: same }, { name: b, connection: main, bucketName: same }]",
      /already manages/,
    ],
    [
      "buckets: [{ name: t-a, connection: main }]\n  templates: [{ name: t, each: [a], connection: main }]",
      /already named "t-a"/,
    ],
    [
      "secretClasses: [{ name: c, accessKey: a, secretKey: b }]\n  buckets: [{ name: b, connection: { host: a, tls: { secretClass: c } } }]",
      /has no ca/,
    ],
  ])("refuses %s", (s3, message) =>
    expect(mistakes(config(s3))).toMatchObject([{ message: expect.stringMatching(message) }]),
  );

  test("needs a cluster for a secret class only if it does not declare its values", () => {
    const bucket = "buckets: [{ name: b, connection: main, credentials: { secretClass: c } }]";
    expect(mistakes(config(bucket, ""))).toMatchObject([
      { message: expect.stringContaining("needs a Kubernetes namespace") },
    ]);
    expect(
      load(config(`${bucket}\n  secretClasses: [{ name: c, accessKey: a, secretKey: b }]`, "")).namespace,
    ).toBeUndefined();
  });
});
