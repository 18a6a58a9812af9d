// How to reach a cluster, for the few calls that Croft makes without the Kubernetes provider.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import type { RequestOptions } from "node:https";
import os from "node:os";
import path from "node:path";
import { CroftError } from "../errors";
import { readText } from "../files";
import { isPlainObject } from "../values";

type Settings = Record<string, string | undefined>;

interface ExecPlugin {
  apiVersion: string;
  command: string;
  args?: string[];
  env?: { name: string; value: string }[];
  provideClusterInfo: boolean;
}

interface User {
  settings: Settings;
  exec?: ExecPlugin;
  /** Whether it has settings that Croft cannot follow, and must not pass over. */
  unsupported: boolean;
}

interface Kubeconfig {
  "current-context"?: string;
  contexts?: { name: string; context: Settings }[];
  /** `pluginConfig` is what a cluster holds for credential plugins. */
  clusters?: { name: string; cluster: Settings; pluginConfig?: unknown }[];
  users?: ({ name: string } & User)[];
}

export interface Connection {
  server: string;
  /** The context's namespace. */
  namespace?: string;
  /** How to reach the server and check its certificate, with no credentials. */
  transport: RequestOptions;
  /** That, and the credentials. Read it for each request, as tokens expire. */
  readonly options: RequestOptions;
}

const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";
const PLUGIN_EXTENSION = "client.authentication.k8s.io/exec";
const UNSUPPORTED = ["auth-provider", "as", "as-uid", "as-groups", "as-user-extra"];

const isTrue = (setting: string | undefined): boolean => /^(true|yes|on)$/i.test(setting ?? "");

const textOf = (value: unknown): string => (typeof value === "object" ? "" : String(value ?? ""));
const maps = (list: unknown): Record<string, unknown>[] => (Array.isArray(list) ? list.filter(isPlainObject) : []);

/** A map's settings as text. What is false, null or no scalar is left out. */
function settingsOf(map: unknown): Settings {
  const scalars = Object.entries(isPlainObject(map) ? map : {}).filter(
    ([, value]) => value && typeof value !== "object",
  );
  return Object.fromEntries(scalars.map(([key, value]) => [key, String(value)]));
}

function userOf(user: unknown): User {
  const fields = isPlainObject(user) ? user : {};
  const { exec } = fields;
  const isSet = (value: unknown): boolean =>
    value && typeof value === "object" ? Object.keys(value).length > 0 : !!value;
  const plain = { settings: settingsOf(user), unsupported: UNSUPPORTED.some((key) => isSet(fields[key])) };
  if (!isPlainObject(exec)) return plain;
  const { apiVersion = "", command = "", provideClusterInfo } = settingsOf(exec);
  const args = Array.isArray(exec.args) ? exec.args.map(textOf) : [];
  const env = maps(exec.env).map(({ name, value }) => ({ name: textOf(name), value: textOf(value) }));
  return { ...plain, exec: { apiVersion, command, args, env, provideClusterInfo: isTrue(provideClusterInfo) } };
}

function pluginConfigOf(cluster: unknown): unknown {
  const extensions = maps(isPlainObject(cluster) && cluster.extensions);
  return extensions.find(({ name }) => name === PLUGIN_EXTENSION)?.extension;
}

/** Takes from a parsed file what has the right shape. */
function shape(config: Record<string, unknown>): Kubeconfig {
  return {
    "current-context": settingsOf(config)["current-context"],
    contexts: maps(config.contexts).map(({ name, context }) => ({ name: textOf(name), context: settingsOf(context) })),
    clusters: maps(config.clusters).map(({ name, cluster }) => ({
      name: textOf(name),
      cluster: settingsOf(cluster),
      pluginConfig: pluginConfigOf(cluster),
    })),
    users: maps(config.users).map(({ name, user }) => ({ name: textOf(name), ...userOf(user) })),
  };
}

function parse(text: string): Kubeconfig {
  try {
    // JSON spares the time to load a YAML parser.
    const config: unknown = text.startsWith('{"')
      ? JSON.parse(text)
      : (require("yaml") as typeof import("yaml")).parse(text, { logLevel: "error" });
    return isPlainObject(config) ? shape(config) : {};
  } catch {
    return {};
  }
}

/** Runs a kubeconfig's credential plugin, and again when what it gave has expired. */
function pluginCredentials(plugin: ExecPlugin, folder: string, cluster: object): () => Settings {
  const { apiVersion, command, args, env, provideClusterInfo } = plugin;
  const spec = { interactive: false, ...(provideClusterInfo && { cluster }) };
  let last: Settings | undefined;
  return () => {
    if (last && !(Date.parse(last.expirationTimestamp ?? "") < Date.now() + 10_000)) return last;
    const variables = {
      ...process.env,
      ...Object.fromEntries((env ?? []).map(({ name, value }) => [name, value])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion, kind: "ExecCredential", spec }),
    };
    try {
      const program = command.includes("/") ? path.resolve(folder, command) : command;
      const output = execFileSync(program, args ?? [], {
        env: variables,
        stdio: ["ignore", "pipe", "inherit"],
        timeout: 120_000,
      });
      const given = settingsOf((JSON.parse(output.toString()) as { status: unknown }).status);
      if (!given.token && !(given.clientCertificateData && given.clientKeyData)) throw new Error("no credentials");
      return (last = given);
    } catch {
      throw new CroftError(`The kubeconfig's credential plugin "${command}" failed. See whether kubectl can sign in.`);
    }
  };
}

/** As in kubectl, the file wins, as it may be renewed, and `token` serves while the file cannot be read. */
function tokenOf({ token, tokenFile }: Settings, folder: string): string | undefined {
  if (!tokenFile) return token;
  try {
    const file = path.resolve(folder, tokenFile);
    const read = readText(file).trim();
    if (!read) throw new CroftError(`The kubeconfig's tokenFile ${file} is empty.`);
    return read;
  } catch (error) {
    if (token) return token;
    throw error;
  }
}

/** Few kubeconfigs name a proxy, so the libraries are loaded only for one that does. */
function agentFor(proxy: string): RequestOptions["agent"] {
  const scheme = URL.canParse(proxy) && new URL(proxy).protocol;
  if (scheme === "http:" || scheme === "https:")
    return new (require("https-proxy-agent") as typeof import("https-proxy-agent")).HttpsProxyAgent(proxy);
  if (scheme !== "socks5:") throw new CroftError("The kubeconfig's proxy-url must be an http, https or socks5 URL.");
  const { SocksProxyAgent } = require("socks-proxy-agent") as typeof import("socks-proxy-agent");
  // As for kubectl, the proxy resolves the server's name.
  return new SocksProxyAgent(proxy.replace(/^socks5/i, "socks5h"));
}

/**
 * Reads a kubeconfig: its text, a path, or several paths as in KUBECONFIG, of which the first to name a thing wins.
 * Errors never quote it, as it holds credentials.
 */
export function readKubeconfig(source: string, choice: { context?: string; cluster?: string } = {}): Connection {
  const files = /[\n{]/.test(source) ? [] : source.split(path.delimiter).filter((file) => fs.existsSync(file));
  const configs = files.map((file) => ({ config: parse(readText(file)), folder: path.dirname(file) }));
  if (files.length === 0) configs.push({ config: parse(source), folder: "." });
  const find = <T extends { name: string }>(
    list: (config: Kubeconfig) => T[] | undefined,
    name?: string,
  ): (T & { folder: string }) | undefined =>
    configs
      .flatMap(({ config, folder }) => (list(config) ?? []).map((item) => ({ ...item, folder })))
      .find((item) => item.name === name);

  const contextName = choice.context ?? configs.map(({ config }) => config["current-context"]).find(Boolean);
  const context = find((config) => config.contexts, contextName)?.context;
  const {
    cluster,
    pluginConfig,
    folder: clusterFolder = ".",
  } = find((config) => config.clusters, choice.cluster ?? context?.cluster) ?? {};
  if (!context || !cluster?.server?.startsWith("https://") || !URL.canParse(cluster.server)) {
    throw new CroftError(`The kubeconfig has no context "${contextName ?? ""}" with an https server.`);
  }
  const { settings: user = {}, exec, unsupported, folder = "." } = find((config) => config.users, context.user) ?? {};
  if (unsupported) {
    throw new CroftError(
      "The kubeconfig uses auth-provider or impersonation. Give one with a token, a client certificate or an exec plugin.",
    );
  }

  const pem = (settings: Settings, key: string, from: string): Buffer | undefined => {
    const [inline, file] = [settings[`${key}-data`], settings[key]];
    return inline ? Buffer.from(inline, "base64") : file ? Buffer.from(readText(path.resolve(from, file))) : undefined;
  };
  const { server, "tls-server-name": servername, "proxy-url": proxy } = cluster;
  const ca = pem(cluster, "certificate-authority", clusterFolder);
  const insecure = isTrue(cluster["insecure-skip-tls-verify"]);
  const transport = { ca, servername, rejectUnauthorized: !insecure, ...(proxy && { agent: agentFor(proxy) }) };
  const [cert, key] = [pem(user, "client-certificate", folder), pem(user, "client-key", folder)];
  const clusterInfo = {
    server,
    "tls-server-name": servername,
    "insecure-skip-tls-verify": insecure || undefined,
    "certificate-authority-data": ca?.toString("base64"),
    "proxy-url": proxy,
    config: pluginConfig ?? null,
  };
  // As in kubectl, a plugin runs only for a user that has no credentials of its own.
  const hasOwn = user.token ?? user.tokenFile ?? (cert && key);
  const plugin = exec && !hasOwn ? pluginCredentials(exec, folder, clusterInfo) : undefined;
  return {
    server: server.replace(/\/$/, ""),
    namespace: context.namespace,
    transport,
    get options(): RequestOptions {
      const given = plugin?.() ?? {};
      const token = given.token ?? tokenOf(user, folder);
      const headers = token ? { authorization: `Bearer ${token}` } : {};
      return { ...transport, cert: given.clientCertificateData ?? cert, key: given.clientKeyData ?? key, headers };
    },
  };
}

/** The kubeconfig that kubectl would use: KUBECONFIG, else ~/.kube/config, else that of the pod's service account. */
export function ambientKubeconfig(): string {
  const { KUBECONFIG, KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = process.env;
  const home = path.join(os.homedir(), ".kube", "config");
  if (KUBECONFIG || fs.existsSync(home)) return KUBECONFIG || home;
  if (!host) throw new CroftError("There is no kubeconfig. Set KUBECONFIG.");
  const server = `https://${host.includes(":") ? `[${host}]` : host}:${port ?? 443}`;
  const namespace = fs.readFileSync(`${SERVICE_ACCOUNT}/namespace`, "utf8");
  return JSON.stringify({
    "current-context": "pod",
    contexts: [{ name: "pod", context: { cluster: "pod", user: "pod", namespace } }],
    clusters: [{ name: "pod", cluster: { server, "certificate-authority": `${SERVICE_ACCOUNT}/ca.crt` } }],
    users: [{ name: "pod", user: { tokenFile: `${SERVICE_ACCOUNT}/token` } }],
  });
}
