// The format base64url, and the Secrets that hold a login.
import * as pulumi from "@pulumi/pulumi";
import { stringify } from "yaml";
import { GeneratedSecret, Platform } from "../../components";
import { createMocks, type MockOptions, valueOf } from "../../testing";
import { load, mistakes } from "../support/files";

const BASIC = "kubernetes.io/basic-auth";
const DOCKER = "kubernetes.io/dockerconfigjson";
const WORD = expect.stringMatching(/^[A-Za-z0-9]{32}$/);
const fileOf = (username: string, password: string, ...registries: string[]) => {
  const login = { username, password, auth: btoa(`${username}:${password}`) };
  return JSON.stringify({ auths: Object.fromEntries(registries.map((registry) => [registry, login])) });
};

/** The data that a platform writes to its one Secret. */
async function written(config: object, files: Record<string, string> = {}, options?: MockOptions) {
  const mocks = createMocks(options);
  await pulumi.runtime.setMocks(mocks);
  new Platform("p", load(JSON.stringify({ name: "acme", namespace: "shop", ...config }), { files }));
  const [{ inputs }] = await mocks.resources("kubernetes:core/v1:SecretPatch");
  return Object.fromEntries(Object.entries<string>(inputs.data).map(([key, value]) => [key, atob(value)]));
}
const fromConfig = (secret: object, options?: MockOptions) =>
  written({ secrets: [{ name: "s", ...secret }] }, {}, options);

function manifest(type: string, annotations: object, stringData: object): Record<string, string> {
  const prefixed = Object.entries(annotations).map(([key, value]) => [`generator.secrets.gitlab.com/${key}`, value]);
  const metadata = { name: "s", annotations: Object.fromEntries(prefixed) };
  return { "m.yaml": stringify({ kind: "Secret", type, metadata, stringData }) };
}
const fromManifest = (...given: Parameters<typeof manifest>) => written({ manifests: ["m.yaml"] }, manifest(...given));

test("base64url is random bytes in the alphabet of URLs, with no padding", async () => {
  await pulumi.runtime.setMocks(createMocks({ outputs: () => ({ base64: "+/+/+w==" }) }));
  const secret = new GeneratedSecret("s", { keys: ["a"], format: "base64url", length: 4 });
  expect(await valueOf(secret.value("a"))).toBe("-_-_-w");
  expect((await fromConfig({ keys: [{ name: "a", format: "base64url" }] })).a).toMatch(/^[\w-]{43}$/);
  expect((await fromManifest("Opaque", { keys: "a", format: "base64url", length: 3 }, {})).a).toMatch(/^[\w-]{4}$/);
});

test("a basic-auth Secret has a password, which is generated unless it is given", async () => {
  const given = { username: "admin", password: "mine" };
  const generated = { ...given, password: WORD };
  expect(await fromConfig({ type: BASIC, static: { username: "admin" } })).toEqual(generated);
  expect(await fromConfig({ type: BASIC, static: given })).toEqual(given);
  expect(await fromManifest(BASIC, { keys: "password" }, given)).toEqual(generated);
  expect(await fromManifest(BASIC, { age: "30d" }, { ...given, password: "" })).toEqual(generated);
  expect(await fromManifest(BASIC, { touch: true }, given)).toEqual(given);
});

describe("a dockerconfigjson Secret", () => {
  const registries = ["r.example:5000", "https://index.docker.io/v1/"];
  const secret = { type: DOCKER, registries, static: { username: "ci" } };
  const holding = (password: string) => ({
    username: "ci",
    password,
    ".dockerconfigjson": fileOf("ci", password, ...registries),
  });
  const old = { ".dockerconfigjson": fileOf("ci", 'o"l:d', ...registries) };

  test("has its login for each registry", async () => {
    const data = await fromConfig(secret);
    expect([data, data.password]).toEqual([holding(data.password), WORD]);
    expect(await fromConfig({ ...secret, static: { username: "ci", password: 'a"b' } })).toEqual(holding('a"b'));
  });

  test("may have a file of the user's own", async () => {
    expect(await fromConfig({ type: DOCKER, static: old })).toEqual(old);
    expect(await fromManifest(DOCKER, { touch: true }, old)).toEqual(old);
    const templates = [{ name: ".dockerconfigjson", json: { auths: { a: { password: "{{token}}" } } } }];
    const data = await fromConfig({ type: DOCKER, keys: ["token"], templates });
    expect(JSON.parse(data[".dockerconfigjson"]).auths.a.password).toBe(data.token);
  });

  test("keeps the password in the file of one that it takes over", async () => {
    expect(await fromConfig({ ...secret, adopt: true }, { existing: { "shop/s": old } })).toEqual(holding('o"l:d'));
  });

  test.each(["password", ".dockerconfigjson"])("from a manifest that lists %s has the file follow it", async (keys) => {
    const data = await fromManifest(DOCKER, { keys }, old);
    expect([data, data.password]).toEqual([holding(data.password), WORD]);
    expect(await fromManifest(DOCKER, { keys, status: "generated" }, old)).toEqual(holding('o"l:d'));
  });

  test("from a manifest needs one login to generate a password for", () => {
    const two = JSON.stringify({ auths: { a: { auth: btoa("a:b") }, b: { auth: btoa("c:d") } } });
    const files = manifest(DOCKER, { keys: "password" }, { ".dockerconfigjson": two });
    expect(mistakes("name: a\nmanifests: [m.yaml]", { files })[0].message).toContain("must hold one login");
  });
});

const login = { type: DOCKER, registries: ["r.example"], static: { username: "ci" } };
test.each<[object, string]>([
  [{ type: DOCKER }, "is required in a Secret of this type"],
  [{ ...login, static: {} }, 'needs the key "username"'],
  [{ ...login, static: { username: "a:b" } }, "colon"],
  [{ ...login, format: "bytes" }, "raw bytes"],
  [{ ...login, registries: ["ci@r.example"] }, "a registry's host"],
  [{ ...login, type: BASIC }, "has no effect"],
  [{ ...login, static: { username: "ci", ".dockerconfigjson": "{}" } }, "given twice"],
  [{ type: DOCKER, static: { ".dockerconfigjson": "token" } }, "not the JSON"],
  [{ type: DOCKER, templates: [{ name: ".dockerconfigjson", yaml: {} }] }, "must produce JSON"],
  [{ type: BASIC, keys: [{ name: "password", hidden: true }] }, "must not be hidden"],
])("%j is refused", (secret, words) => {
  const found = mistakes(JSON.stringify({ name: "a", secrets: [{ name: "s", ...secret }] }));
  expect(found).toMatchObject([{ message: expect.stringContaining(words) }]);
});
