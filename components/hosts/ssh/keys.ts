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

/** A key that outlives servers. It is a generated secret called `secretName`, so the secret store keeps it. */
export function lastingKey(name: string, secretName: string, scope: Scope, parent: pulumi.Resource): KeyPair {
  const secret = new GeneratedSecret(
    name,
    { ...scope, name: secretName, keys: ["key"], format: "ssh", rotate: false, protect: false },
    { parent },
  );
  return { publicKey: pulumi.unsecret(trimmed(secret.value("key.pub"))), privateKey: secret.value("key") };
}

/** A key that serves once, and that nothing needs after that. */
export function passingKey(name: string, parent: pulumi.Resource): KeyPair {
  const key = new tls.PrivateKey(name, { algorithm: "ED25519" }, { parent });
  return {
    publicKey: trimmed(provided(key.publicKeyOpenssh, placeholderPublicKey(name))),
    privateKey: pulumi.secret(provided(key.privateKeyOpenssh, placeholderText(name))),
  };
}
