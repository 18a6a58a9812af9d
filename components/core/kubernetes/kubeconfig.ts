// How to reach a cluster, for the few calls that Croft makes without the Kubernetes provider.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import type * as Kubernetes from "@kubernetes/client-node" with { "resolution-mode": "import" };
import { CroftError } from "../errors";
import { requireEsm } from "../es-modules";
import { readText } from "../files";
import type { HttpOptions } from "../http";
import { toBase64 } from "../text";
import { isPlainObject } from "../values";
import { type Plugin, pluginCredentials, tokenFrom } from "./credentials";

export interface Connection {
  server: string;
  /** The context's namespace. */
  namespace?: string;
  /** How to reach the server and sign in. Ask for each request, as tokens expire. `token` replaces the user's credentials. */
  options(token?: string): Promise<HttpOptions>;
}

type Fields = Record<string, unknown>;

interface Source {
  config: Kubernetes.KubeConfig;
  /** The file as written, for the settings that the library drops. */
  raw: Fields;
  folder: string;
}

const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";
const PLUGIN_EXTENSION = "client.authentication.k8s.io/exec";
const UNSUPPORTED = ["auth-provider", "as", "as-uid", "as-groups", "as-user-extra"];

/** The library is slow to load, and few programs need it. */
const newConfig = (): Kubernetes.KubeConfig =>
  new (requireEsm<typeof Kubernetes>("@kubernetes/client-node").KubeConfig)();

const isTrue = (setting: unknown): boolean => /^(true|yes|on)$/i.test(textOf(setting));
const isSet = (value: unknown): boolean =>
  isPlainObject(value) || Array.isArray(value) ? Object.keys(value).length > 0 : !!value;
const textOf = (value: unknown): string => (typeof value === "object" ? "" : String(value || ""));
const fieldsOf = (value: unknown): Fields => (isPlainObject(value) ? value : {});
const named = (list: unknown, name: string): Fields | undefined =>
  Array.isArray(list) ? list.map(fieldsOf).find((entry) => textOf(entry.name) === name) : undefined;

function load(text: string, file?: string): Source {
  const [config, folder] = [newConfig(), path.resolve(path.dirname(file ?? "."))];
  try {
    const raw = fieldsOf((require("yaml") as typeof import("yaml")).parse(text, { logLevel: "error", merge: true }));
    // A name may look like a number, and only the library knows a key token-file.
    const json = JSON.stringify(raw, (key, value: unknown) =>
      key === "token-file" ? undefined : typeof value === "number" ? String(value) : value,
    );
    config.loadFromString(json, { onInvalidEntry: "filter" });
    config.makePathsAbsolute(folder);
    return { config, raw, folder };
  } catch {
    throw new CroftError(`The kubeconfig ${file ? `${file} ` : ""}is not valid. See whether kubectl can read it.`);
  }
}

/** The library's own merge refuses a name that two files have. */
function find(
  sources: Source[],
  kind: "context" | "cluster" | "user",
  name: string,
): Partial<Source> & { fields: Fields } {
  const source = sources.find(({ raw }) => named(raw[`${kind}s`], name));
  return { ...source, fields: fieldsOf(named(source?.raw[`${kind}s`], name)?.[kind]) };
}

function proxyOf(url: unknown): string | undefined {
  if (!url) return undefined;
  if (!/^(https?|socks5):/i.test(textOf(url)) || !URL.canParse(textOf(url)))
    throw new CroftError("The kubeconfig's proxy-url must be an http, https or socks5 URL.");
  // As for kubectl, the proxy resolves the server's name.
  return textOf(url).replace(/^socks5/i, "socks5h");
}

/** What a plugin with provideClusterInfo is told. */
function clusterInfo({ server, caData, caFile, skipTLSVerify }: Kubernetes.Cluster, fields: Fields): object {
  return {
    server,
    "tls-server-name": fields["tls-server-name"],
    "insecure-skip-tls-verify": skipTLSVerify || undefined,
    "certificate-authority-data": caFile ? toBase64(readText(caFile)) : caData,
    "proxy-url": fields["proxy-url"],
    config: named(fields.extensions, PLUGIN_EXTENSION)?.extension ?? null,
  };
}

function userOf(sources: Source[], name: string, describeCluster: () => object): () => Partial<Kubernetes.User> {
  const { config, fields, folder = "." } = find(sources, "user", name);
  if (UNSUPPORTED.some((key) => isSet(fields[key]))) {
    throw new CroftError(
      "The kubeconfig uses auth-provider or impersonation. Give one with a token, a client certificate or an exec plugin.",
    );
  }
  const { certData, certFile, keyData, keyFile } = config?.getUser(name) ?? {};
  const [token, tokenFile, exec] = [textOf(fields.token), textOf(fields.tokenFile), fields.exec];
  // As in kubectl, a plugin runs only for a user that has no credentials of its own.
  if (isPlainObject(exec) && !token && !tokenFile && !((certData || certFile) && (keyData || keyFile)))
    return pluginCredentials(exec as Plugin, folder, isTrue(exec.provideClusterInfo) ? describeCluster() : undefined);
  const certificate = { certData, certFile, keyData, keyFile };
  return () => ({ ...certificate, token: tokenFile ? tokenFrom(path.resolve(folder, tokenFile), token) : token });
}

async function optionsFor(cluster: Kubernetes.Cluster, user: Partial<Kubernetes.User>): Promise<HttpOptions> {
  // Left unset, the check of the certificate would follow NODE_TLS_REJECT_UNAUTHORIZED.
  const [config, options] = [newConfig(), { rejectUnauthorized: true }];
  config.loadFromClusterAndUser(cluster, { ...user, name: "user" });
  await config.applyToHTTPSOptions(options).catch(({ code }: NodeJS.ErrnoException) => {
    throw new CroftError(`The kubeconfig names a certificate or a key that cannot be read (${code}).`);
  });
  // The library's agent is new each time, where Node's own keeps connections open.
  return cluster.proxyUrl ? options : { ...options, agent: undefined };
}

/**
 * Reads a kubeconfig: its text, a path, or several paths as in KUBECONFIG, of which the first to name a thing wins.
 * Errors never quote it, as it holds credentials.
 */
export function readKubeconfig(source: string, choice: { context?: string; cluster?: string } = {}): Connection {
  const files = /[\n{]/.test(source) ? [] : source.split(path.delimiter).filter((file) => fs.existsSync(file));
  const sources = files.length > 0 ? files.map((file) => load(readText(file), file)) : [load(source)];
  const contextName = choice.context ?? textOf(sources.map(({ config }) => config.getCurrentContext()).find(Boolean));
  const context = find(sources, "context", contextName).config?.getContextObject(contextName);
  const clusterName = choice.cluster ?? context?.cluster ?? "";
  const { config, fields } = find(sources, "cluster", clusterName);
  const found = config?.getCluster(clusterName);
  if (!context || !found?.server.startsWith("https://") || !URL.canParse(found.server)) {
    throw new CroftError(`The kubeconfig has no context "${contextName}" with an https server.`);
  }
  const skipTLSVerify = isTrue(fields["insecure-skip-tls-verify"]);
  const cluster = { ...found, skipTLSVerify, proxyUrl: proxyOf(found.proxyUrl) };
  const user = userOf(sources, context.user, () => clusterInfo(cluster, fields));
  return {
    server: cluster.server,
    namespace: context.namespace,
    options: async (token) => optionsFor(cluster, token === undefined ? user() : { token }),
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
