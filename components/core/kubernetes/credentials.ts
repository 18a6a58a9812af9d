// A kubeconfig user's credentials, by client-go's rules. @kubernetes/client-node reads no tokenFile, and it runs a plugin
// even beside a token, tells it nothing of the cluster, hides its prompts and waits for it without end.
import { execFileSync } from "node:child_process";
import path from "node:path";
import type { User } from "@kubernetes/client-node" with { "resolution-mode": "import" };
import { CroftError } from "../errors";
import { readText } from "../files";

export interface Plugin {
  apiVersion?: string;
  command?: string;
  args?: string[];
  env?: { name: string; value?: string }[];
}

type Status = Partial<Record<"token" | "clientCertificateData" | "clientKeyData" | "expirationTimestamp", string>>;

/** Runs a credential plugin, and again when what it gave has expired. `cluster` is what it is told, if anything. */
export function pluginCredentials(plugin: Plugin, folder: string, cluster?: object): () => Partial<User> {
  const { apiVersion, command = "", args, env } = plugin;
  const info = JSON.stringify({ apiVersion, kind: "ExecCredential", spec: { interactive: false, cluster } });
  const run = (): Status => {
    try {
      const variables = Object.fromEntries((env ?? []).map(({ name, value }) => [name, value ?? ""]));
      const output = execFileSync(command.includes("/") ? path.resolve(folder, command) : command, args ?? [], {
        env: { ...process.env, ...variables, KUBERNETES_EXEC_INFO: info },
        stdio: ["ignore", "pipe", "inherit"],
        timeout: 120_000,
      });
      const { status } = JSON.parse(output.toString()) as { status: Status };
      if (status.token || (status.clientCertificateData && status.clientKeyData)) return status;
      throw new Error("no credentials");
    } catch {
      throw new CroftError(`The kubeconfig's credential plugin "${command}" failed. See whether kubectl can sign in.`);
    }
  };
  let last: Status | undefined;
  return () => {
    if (!last || Date.parse(last.expirationTimestamp ?? "") < Date.now() + 10_000) last = run();
    const { token, clientCertificateData: cert = "", clientKeyData: key = "" } = last;
    return { token, certData: btoa(cert), keyData: btoa(key) };
  };
}

/** The file wins, as it may be renewed, and `token` serves while the file cannot be read. */
export function tokenFrom(file: string, token: string | undefined): string {
  try {
    const read = readText(file).trim();
    if (!read) throw new CroftError(`The kubeconfig's tokenFile ${file} is empty.`);
    return read;
  } catch (error) {
    if (token) return token;
    throw error;
  }
}
