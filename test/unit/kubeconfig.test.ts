// Which cluster and which credentials a kubeconfig leads to. Nothing is sent.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import fc from "fast-check";
import { CroftError } from "../../components/core/errors";
import { ambientKubeconfig, readKubeconfig } from "../../components/core/kubernetes/kubeconfig";
import { mutations } from "../support/fuzz";

const root = fs.mkdtempSync(path.join(os.tmpdir(), "croft-kubeconfig-"));
afterAll(() => fs.rmSync(root, { recursive: true }));
afterEach(() => jest.restoreAllMocks());

function write(name: string, content: string | object): string {
  const file = path.join(root, name);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content), { mode: 0o755 });
  return file;
}

const configWith = (user: object, cluster: object = {}, name = "a") => ({
  "current-context": name,
  contexts: [{ name, context: { cluster: "a", user: "a", namespace: name } }],
  clusters: [{ name: "a", cluster: { server: "https://k.example", ...cluster } }],
  users: [{ name: "a", user }],
});
const read = (config: unknown) => readKubeconfig(JSON.stringify(config));

test("in a list, the first file to name a thing wins, and an empty or a missing one is passed over", async () => {
  const first = write("first", configWith({ token: "first" }, { server: "https://first.example" }, "one"));
  const second = write("second", configWith({ token: "second" }, { server: "https://second.example" }, "two"));
  const list = ["", path.join(root, "none"), write("empty", "# nothing\n"), first, second].join(path.delimiter);
  expect(readKubeconfig(list).namespace).toBe("one");
  const { server, namespace, options } = readKubeconfig(list, { context: "two" });
  expect([server, namespace]).toEqual(["https://first.example", "two"]);
  expect((await options()).headers).toEqual({ Authorization: "Bearer first" });
});

test("a later file does not stand in for a broken one, or for a cluster with no server", () => {
  const good = write("good", configWith({}));
  const before = (file: string) => () => readKubeconfig([file, good].join(path.delimiter));
  expect(before(write("broken", "users: ["))).toThrow("broken is not valid");
  expect(before(write("serverless", configWith({}, { server: "" })))).toThrow("with an https server");
});

test("a relative path starts at the file that holds it, and a token file is read anew", async () => {
  const user = { tokenFile: "token", "client-certificate": "cert", "client-key": "key" };
  const { users, ...rest } = configWith(user, { "certificate-authority": "ca" });
  for (const file of ["cluster/ca", "user/token", "user/cert", "user/key"]) write(file, file);
  const { options } = readKubeconfig(
    [write("cluster/config", rest), write("user/config", { users })].join(path.delimiter),
  );
  const { ca, cert, key, headers } = await options();
  expect([ca, cert, key, headers.Authorization].join()).toBe("cluster/ca,user/cert,user/key,Bearer user/token");
  write("user/token", "renewed\n");
  expect((await options()).headers).toEqual({ Authorization: "Bearer renewed" });
  const own = await options("visitor");
  expect([String(own.ca), own.cert, own.headers]).toEqual([
    "cluster/ca",
    undefined,
    { Authorization: "Bearer visitor" },
  ]);
});

test.each([
  [undefined, 1],
  ["2999-01-01T00:00:00Z", 1],
  ["2001-01-01T00:00:00Z", 2],
])(
  "a plugin beside the file, whose certificate expires at %s, runs %d times for two requests",
  async (expirationTimestamp, times) => {
    const status = { clientCertificateData: "cert", clientKeyData: "key", expirationTimestamp };
    const runs = write("plugin/runs", "");
    write("plugin/login", `#!/bin/sh\nprintf . >>"$1"\necho '${JSON.stringify({ status })}'`);
    const { options } = readKubeconfig(
      write("plugin/config", configWith({ exec: { command: "./login", args: [runs] } })),
    );
    for (const { cert, key } of [await options(), await options()]) expect([cert, key].join()).toBe("cert,key");
    expect(fs.readFileSync(runs, "utf8")).toHaveLength(times);
  },
);

test("a context with no user still trusts the cluster's CA, and a key that kubectl does not know signs nobody in", async () => {
  for (const users of [null, [{ name: "a", user: { "token-file": write("other", "other") } }]]) {
    const { ca, headers } = await read({
      ...configWith({}, { "certificate-authority-data": "YQ==" }),
      users,
    }).options();
    expect([String(ca), headers]).toEqual(["a", {}]);
  }
});

test("with no kubeconfig there is no default server", () => {
  jest.replaceProperty(process, "env", {});
  jest.spyOn(os, "homedir").mockReturnValue(root);
  expect(ambientKubeconfig).toThrow("There is no kubeconfig");
  for (const source of ["", path.join(root, "none")]) expect(() => readKubeconfig(source)).toThrow("has no context");
});

test.each([
  ["broken YAML", "users:\n- user:\n    token: hush: [\n"],
  ["a key in the place of its path", JSON.stringify(configWith({ "client-key": "hush" }))],
  ["a proxy that is no URL", JSON.stringify(configWith({}, { "proxy-url": "http://me:hush@" }))],
  ["a plugin that prints no JSON", JSON.stringify(configWith({ exec: { command: "echo", args: ["hush"] } }))],
])("the error for %s quotes no secret", async (_, text) => {
  const error = await (async () => readKubeconfig(text).options())().catch((caught) => caught);
  expect(error).toBeInstanceOf(CroftError);
  expect(error.stack).not.toContain("hush");
});

test("any one wrong value gives options, or an error that is meant for the user", async () => {
  const config = configWith(
    { "client-key": write("key", "key"), token: "t" },
    { "certificate-authority-data": "YQ==" },
  );
  const property = fc.asyncProperty(mutations(config), async (data) => {
    await (async () => read(data).options())().catch((error) => expect(error).toBeInstanceOf(CroftError));
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});
