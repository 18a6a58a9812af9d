// Whom the API server takes a caller for. kubectl is given the same kubeconfigs, and must agree.
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import net from "node:net";
import path from "node:path";
import { type CallerOptions, kubeCaller } from "../../components/guid/caller";
import { applyObject, createNamespace, kube, kubectl, sandboxEnv, tempDir, uniqueName } from "../support";

const REVIEW = { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" };
const kubeconfig = sandboxEnv.KUBECONFIG;
const base = JSON.parse(fs.readFileSync(kubeconfig, "utf8"));
const folder = tempDir();
const tokens: Record<string, string> = {};

async function whoIs(options: CallerOptions): Promise<string> {
  const { body } = await kubeCaller(options).request("POST", `/apis/${REVIEW.apiVersion}/selfsubjectreviews`, REVIEW);
  return nameIn(body);
}
const nameIn = (review): string => review.status.userInfo.username.split(":").at(-1);

function write(text: string): string {
  const file = path.join(folder, uniqueName("file"));
  fs.writeFileSync(file, text);
  return file;
}

function configWith(user: object, cluster: object = {}): string {
  const config = structuredClone(base);
  config.users[0].user = user;
  Object.assign(config.clusters[0].cluster, cluster);
  return write(JSON.stringify(config));
}

const whoIsForKubectl = async (file: string): Promise<string> =>
  nameIn(JSON.parse((await kubectl(["--kubeconfig", file, "auth", "whoami", "--output", "json"])).stdout));

/** A credential plugin that gives that token, and writes what it is told to a file. */
function plugin(token: string, told = "/dev/null") {
  const apiVersion = "client.authentication.k8s.io/v1";
  const env = [{ name: "ANSWER", value: JSON.stringify({ apiVersion, kind: "ExecCredential", status: { token } }) }];
  const args = ["-c", 'printenv KUBERNETES_EXEC_INFO >"$0"; printenv ANSWER', told];
  return { apiVersion, command: "sh", args, env, interactiveMode: "Never" };
}

beforeAll(async () => {
  const namespace = await createNamespace();
  for (const name of ["inline", "file", "plugin"]) {
    await applyObject({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name, namespace } });
    const url = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
    tokens[name] = (await kube().request("POST", url, { body: { spec: {} } })).status.token;
  }
});

describe("a caller's options", () => {
  test.each([undefined, null, "", " \t", "Bearer hush", ["hush"]])("the token %j is refused", async (token) => {
    const error = await whoIs({ kubeconfig, token: token as string }).catch((caught) => caught);
    expect(error.message).toMatch(/^The caller's token is empty or invalid/);
    expect(error.message).not.toContain("hush");
  });

  test.each([
    ...[undefined, null, "", " "].flatMap((value) => ["kubeconfig", "context"].map((key) => [key, value])),
    ...[undefined, null, "sales", [""], [undefined]].map((value) => ["namespaces", value]),
    ...["bearerToken", "as", "user"].map((key) => [key, "tenant"]),
  ])("%s: %j is refused", (key: string, value) => {
    expect(() => kubeCaller({ kubeconfig, [key]: value })).toThrow(`kubeCaller has 1 mistake:\n${key}: `);
  });

  test.each([null, "hush"])("%j in their place is refused", (options) => {
    expect(() => kubeCaller(options as never)).toThrow("but takes an object");
  });

  test("a token takes the place of the kubeconfig's credentials, whose plugin does not run", async () => {
    expect(await whoIs({ kubeconfig })).toBe(await whoIsForKubectl(kubeconfig));
    expect(await whoIs({ kubeconfig, token: tokens.inline })).toBe("inline");
    const failing = configWith({ exec: { ...plugin(""), command: "false" } });
    expect(await whoIs({ kubeconfig: failing, token: tokens.inline })).toBe("inline");
  });
});

describe("a kubeconfig", () => {
  test.each<[string, () => object, string]>([
    ["token and tokenFile", () => ({ token: tokens.inline, tokenFile: write(`${tokens.file}\n`) }), "file"],
    ["token and a missing tokenFile", () => ({ token: tokens.inline, tokenFile: `${folder}/none` }), "inline"],
    ["token and exec", () => ({ token: tokens.inline, exec: plugin(tokens.plugin) }), "inline"],
    ["tokenFile and exec", () => ({ tokenFile: write(tokens.file), exec: plugin(tokens.plugin) }), "file"],
    ["an empty token and exec", () => ({ token: "", exec: plugin(tokens.plugin) }), "plugin"],
  ])("with %s signs in as kubectl does", async (_, user, expected) => {
    const file = configWith(user());
    expect([await whoIs({ kubeconfig: file }), await whoIsForKubectl(file)]).toEqual([expected, expected]);
  });

  test.each<[string, () => object, string]>([
    ["groups to impersonate", () => ({ token: tokens.inline, "as-groups": ["tenants"] }), "impersonation"],
    ["a plugin that gives no token", () => ({ exec: plugin("") }), "credential plugin"],
  ])("with %s is refused, as by kubectl", async (_, user, words) => {
    const file = configWith(user());
    await expect(whoIs({ kubeconfig: file })).rejects.toThrow(words);
    await expect(whoIsForKubectl(file)).rejects.toThrow();
  });

  test("with provideClusterInfo tells its plugin what kubectl does", async () => {
    const told = path.join(folder, "told");
    const extensions = [{ name: "client.authentication.k8s.io/exec", extension: { audience: "acme" } }];
    const file = configWith({ exec: { ...plugin(tokens.plugin, told), provideClusterInfo: true } }, { extensions });
    await whoIs({ kubeconfig: file });
    const ours = JSON.parse(fs.readFileSync(told, "utf8"));
    await whoIsForKubectl(file);
    expect(ours).toEqual(JSON.parse(fs.readFileSync(told, "utf8")));
    expect(ours.spec.cluster).toMatchObject({ server: base.clusters[0].cluster.server, config: { audience: "acme" } });
  });
});

describe("proxy-url", () => {
  const { hostname, port } = new URL(base.clusters[0].cluster.server);
  let logins: string[];

  /** Both proxies lead only to the sandbox's API server. */
  function relay(client: net.Socket, login: string, answer: string | Buffer): void {
    logins.push(login);
    const server = net.connect(Number(port), hostname, () => client.write(answer));
    client.pipe(server).pipe(client);
    for (const socket of [client, server]) socket.on("error", () => [client, server].forEach((end) => end.destroy()));
  }

  const proxies = {
    http: http.createServer().on("connect", ({ headers }, client: net.Socket) => {
      relay(client, atob(headers["proxy-authorization"].slice("Basic ".length)), "HTTP/1.1 200 OK\r\n\r\n");
    }),
    socks5: net.createServer(async (client) => {
      await once(client, "data");
      client.write(Buffer.of(5, 2));
      const [login] = (await once(client, "data")) as [Buffer];
      client.write(Buffer.of(1, 0));
      await once(client, "data");
      const end = 2 + login[1];
      relay(client, `${login.subarray(2, end)}:${login.subarray(end + 1)}`, Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
    }),
  };

  test.each(["http", "socks5"])("leads through a proxy of the kind %s, and never around it", async (scheme) => {
    const proxy = proxies[scheme].listen(0, "127.0.0.1");
    await once(proxy, "listening");
    const url = `${scheme}://me:hush%21@127.0.0.1:${proxy.address().port}`;
    const file = configWith({ token: tokens.inline }, { "proxy-url": url });
    try {
      for (const ask of [() => whoIs({ kubeconfig: file }), () => whoIsForKubectl(file)]) {
        logins = [];
        expect([await ask(), [...new Set(logins)]]).toEqual(["inline", ["me:hush!"]]);
      }
    } finally {
      proxy.close();
    }
    await expect(whoIs({ kubeconfig: file })).rejects.toThrow(`ECONNREFUSED ${new URL(url).host}`);
  });

  test("of another kind is refused", () => {
    const file = configWith({ token: tokens.inline }, { "proxy-url": "ftp://127.0.0.1:1" });
    expect(() => kubeCaller({ kubeconfig: file })).toThrow("http, https or socks5");
  });
});
