// The Secrets that hold a user's name and password: kubernetes.io/basic-auth and kubernetes.io/dockerconfigjson.
import { z } from "zod";
import { fromJson } from "../core/planned";
import { fromBase64, toBase64 } from "../core/text";

export const BASIC_AUTH = "kubernetes.io/basic-auth";
export const DOCKER_CONFIG = "kubernetes.io/dockerconfigjson";
export const DOCKER_CONFIG_KEY = ".dockerconfigjson";

export interface Login {
  registries: string[];
  username: string;
  password: string;
}

/** The file with which the kubelet and Docker log in. Some readers take only `auth`, and some only the other two. */
export function dockerConfig({ registries, username, password }: Login): string {
  const entry = { username, password, auth: toBase64(`${username}:${password}`) };
  return JSON.stringify({ auths: Object.fromEntries(registries.map((registry) => [registry, entry])) });
}

const optional = z.string().optional();
const file = z.object({
  auths: z.record(z.string(), z.object({ username: optional, password: optional, auth: optional })).optional(),
});

/** The entries of such a file, or nothing if the text is none. */
export function entriesIn(text: string): z.output<typeof file> | undefined {
  return file.safeParse(fromJson(text)).data;
}

/** The login in such a file, if all of its registries have the same. */
export function loginIn(text: string): Login | undefined {
  const { auths = {} } = entriesIn(text) ?? {};
  const pairs = Object.values(auths).map(({ username = "", password = "", auth }) =>
    auth ? fromBase64(auth) : `${username}:${password}`,
  );
  const [, username, password = ""] = /^([^:]*):(.*)$/s.exec(pairs[0] ?? "") ?? [];
  if (username === undefined || new Set(pairs).size > 1) return undefined;
  return { registries: Object.keys(auths), username, password };
}

/** A live Secret's data in base64, with the name and password that only its `.dockerconfigjson` may hold. */
export function withLogin(data: Readonly<Record<string, string>>): Record<string, string> {
  const login = loginIn(fromBase64(data[DOCKER_CONFIG_KEY] ?? ""));
  return { ...(login && { username: toBase64(login.username), password: toBase64(login.password) }), ...data };
}
