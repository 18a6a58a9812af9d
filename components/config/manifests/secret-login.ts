// The login in an annotated Secret of the type kubernetes.io/basic-auth or kubernetes.io/dockerconfigjson.
import { toBase64 } from "../../core/text";
import { BASIC_AUTH, DOCKER_CONFIG, DOCKER_CONFIG_KEY, loginIn } from "../../secrets/logins";
import { fromPlain, type Node, textAt } from "../tree";
import type { Document } from "./document";

export interface SecretKeys {
  /** The keys to generate. */
  listed: string[];
  values: [key: string, value: { text?: Node; base64: Node }][];
  registries?: Node;
}

/** A Secret's keys. A `.dockerconfigjson` is taken apart, as a copy of it would keep the password through a rotation. */
export function readLogin(document: Document, type: string, annotated: readonly string[]): SecretKeys {
  const values = document.secretValues();
  if (type !== BASIC_AUTH && type !== DOCKER_CONFIG) return { listed: [...annotated], values: [...values] };

  const listed = new Set(
    annotated.map((key) => (type === DOCKER_CONFIG && key === DOCKER_CONFIG_KEY ? "password" : key)),
  );
  const file = type === DOCKER_CONFIG ? values.get(DOCKER_CONFIG_KEY) : undefined;
  const login = loginIn(textAt(file?.text) ?? "");
  if (file && !login) {
    if (listed.has("password")) {
      const fix = "give each of its registries the same username and password, or use a Secret for each";
      document.refuse(file.base64, `${DOCKER_CONFIG_KEY} must hold one login for its password to be generated`, fix);
    }
    return { listed: [...listed], values: [...values] };
  }
  // With no password to generate, the file stays as it was written.
  if (login?.password && !listed.has("password")) return { listed: [...listed], values: [...values] };
  if (file && login) {
    const { at } = file.base64;
    values.delete(DOCKER_CONFIG_KEY);
    for (const key of ["username", "password"] as const) {
      if (!values.has(key))
        values.set(key, { text: fromPlain(login[key], at), base64: fromPlain(toBase64(login[key]), at) });
    }
  }
  if (!textAt(values.get("password")?.base64)) listed.add("password");
  return { listed: [...listed], values: [...values], registries: file && fromPlain(login?.registries, file.base64.at) };
}
