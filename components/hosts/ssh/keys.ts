import * as pulumi from "@pulumi/pulumi";
import * as tls from "@pulumi/tls";
import type { Scope } from "../../core/names";
import { provided } from "../../core/pulumi/mocked";
import { placeholderPublicKey, placeholderText } from "../../core/pulumi/placeholders";
import { GeneratedSecret } from "../../secrets/generated-secret";

/** An SSH key, both halves in OpenSSH's format. */
export interface KeyPair {
  publicKey: pulumi.Output<string>;
  privateKey: pulumi.Output<string>;
}

const trimmed = (text: pulumi.Output<string>): pulumi.Output<string> => text.apply((known) => known.trim());

/** The key that logs in to hosts. `previous` is the private key from before its last rotation, or else the same. */
export interface LoginKey extends KeyPair {
  previous?: pulumi.Output<string>;
}

/**
 * A key that outlives servers. It is the generated secret `name`, so the secret store keeps it. Only a new `revision` rotates it.
 */
export function lastingKey(
  component: string,
  { revision, ...named }: Scope & { name: string; revision?: string },
  parent: pulumi.Resource,
): LoginKey {
  const policy = revision === undefined ? { rotate: false } : { revision, overlap: "100y" };
  const spec = { ...named, ...policy, keys: ["key"], format: "ssh" as const, protect: false };
  const secret = new GeneratedSecret(component, spec, { parent });
  return {
    publicKey: pulumi.unsecret(trimmed(secret.value("key.pub"))),
    privateKey: secret.value("key"),
    ...(revision !== undefined && { previous: secret.value("key.previous") }),
  };
}

/** A key that serves once, and that nothing needs after that. */
export function passingKey(name: string, parent: pulumi.Resource): KeyPair {
  const key = new tls.PrivateKey(name, { algorithm: "ED25519" }, { parent });
  return {
    publicKey: trimmed(provided(key.publicKeyOpenssh, placeholderPublicKey(name))),
    privateKey: pulumi.secret(provided(key.privateKeyOpenssh, placeholderText(name))),
  };
}
