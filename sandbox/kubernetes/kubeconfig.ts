import fs from "node:fs";
import type { RequestOptions } from "node:https";
import path from "node:path";
import { SandboxError } from "../errors";

type Settings = Record<string, string | undefined>;
type Named<Key extends string> = ({ name: string } & Record<Key, Settings>)[];

interface Kubeconfig {
  "current-context"?: string;
  contexts?: Named<"context">;
  clusters?: Named<"cluster">;
  users?: Named<"user">;
}

export interface Connection {
  server: string;
  /** The context's namespace. */
  namespace?: string;
  options: RequestOptions;
}

function parse(text: string): Kubeconfig | undefined {
  try {
    // The sandbox's own file is JSON, which spares each plugin the time to load a YAML parser.
    if (text.startsWith('{"')) return JSON.parse(text) as Kubeconfig;
    return (require("yaml") as typeof import("yaml")).parse(text) as Kubeconfig;
  } catch {
    return undefined;
  }
}

/** Reads a kubeconfig, given as a path or as its text. Errors never quote it: it holds credentials. */
export function readKubeconfig(source: string, choice: { context?: string; cluster?: string } = {}): Connection {
  const isFile = fs.existsSync(source);
  const config = parse(isFile ? fs.readFileSync(source, "utf8") : source);
  const contextName = choice.context ?? config?.["current-context"];
  const context = config?.contexts?.find(({ name }) => name === contextName)?.context;
  const cluster = config?.clusters?.find(({ name }) => name === (choice.cluster ?? context?.cluster))?.cluster;
  if (!context || !cluster?.server?.startsWith("https://")) {
    throw new SandboxError(`the kubeconfig has no context "${contextName ?? ""}" with an https server.`);
  }
  const user = config?.users?.find(({ name }) => name === context.user)?.user ?? {};
  if (user.exec || user["auth-provider"]) {
    throw new SandboxError("the kubeconfig signs in through a plugin. Give one with a token or a client certificate.");
  }

  const file = (name?: string) => name && fs.readFileSync(path.resolve(isFile ? path.dirname(source) : ".", name));
  const pem = (settings: Settings, key: string) => {
    const inline = settings[`${key}-data`];
    return inline ? Buffer.from(inline, "base64") : file(settings[key]);
  };
  const token = user.token ?? file(user.tokenFile)?.toString().trim();
  return {
    server: cluster.server.replace(/\/$/, ""),
    namespace: context.namespace,
    options: {
      ca: pem(cluster, "certificate-authority"),
      cert: pem(user, "client-certificate"),
      key: pem(user, "client-key"),
      servername: cluster["tls-server-name"],
      rejectUnauthorized: !cluster["insecure-skip-tls-verify"],
      headers: token ? { authorization: `Bearer ${token}` } : {},
    },
  };
}
