// A secret's values as outputs: those of its record, the static ones, and the templates over both.
import * as pulumi from "@pulumi/pulumi";
import { fromBase64, toBase64 } from "../core/text";
import { compact, mapValues } from "../core/values";
import type { SecretSpec } from "./fields";
import { dataKeysOf, type KeyPlan, PREVIOUS } from "./key-plans";
import { DOCKER_CONFIG_KEY, dockerConfig } from "./logins";
import type { SecretRecord } from "./record/resource";
import { placeholdersOf, render, syntaxOf } from "./template";

/** In base64. A value is undefined where its key is absent for now. */
export type Data = Record<string, pulumi.Output<string | undefined>>;

/** A key's value. Outside an overlap, that of `<key>.previous` is the current one. */
export function withFallback(data: Data, key: string): pulumi.Output<string | undefined> {
  const current = key.endsWith(PREVIOUS) ? data[key.slice(0, -PREVIOUS.length)] : undefined;
  const own = data[key] ?? pulumi.output(undefined);
  return current ? own.apply((value) => pulumi.output<string | undefined>(value ?? current)) : own;
}

/** Every key's value in base64, each an output of its own, so that one being unknown leaves the others known. */
export function collectData(spec: SecretSpec, plans: readonly KeyPlan[], record: SecretRecord): Data {
  const data: Data = {
    ...Object.fromEntries(plans.flatMap(dataKeysOf).map((key) => [key, record.stored(key)])),
    ...mapValues(spec.static ?? {}, (value) => pulumi.secret(value).apply(toBase64)),
    ...mapValues(spec.staticBase64 ?? {}, (value) => pulumi.secret(value)),
  };
  const composed = (spec.templates ?? []).map((template) => {
    const named = pulumi.Output.isInstance(template[syntaxOf(template)]) ? Object.keys(data) : placeholdersOf(template);
    const values = Object.fromEntries(named.map((key) => [key, withFallback(data, key)]));
    const value = pulumi.all([template, values]).apply(([known, base64]) => {
      if (placeholdersOf(known).some((key) => key in data && base64[key] === undefined)) return undefined;
      const texts = mapValues(compact(base64), (text) => fromBase64(text ?? ""));
      return toBase64(render(known, texts));
    });
    return [template.name, pulumi.secret(value)] as const;
  });
  const all: Data = { ...data, ...Object.fromEntries(composed) };
  return spec.registries ? { ...all, [DOCKER_CONFIG_KEY]: dockerConfigOf(spec.registries, all) } : all;
}

/** It is worked out on every run, and never stored, so it cannot fall behind the password. */
function dockerConfigOf(registries: pulumi.Input<string>[], { username, password }: Data): Data[string] {
  const file = pulumi.all([pulumi.all(registries), username, password]).apply(([hosts, user, secret]) => {
    if (user === undefined || secret === undefined) return undefined;
    return toBase64(dockerConfig({ registries: hosts, username: fromBase64(user), password: fromBase64(secret) }));
  });
  return pulumi.secret(file);
}
