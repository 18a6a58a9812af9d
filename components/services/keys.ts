import * as pulumi from "@pulumi/pulumi";
import * as tls from "@pulumi/tls";

/** An SSH key, both halves in OpenSSH's format. */
export interface KeyPair {
  publicKey: pulumi.Output<string>;
  privateKey: pulumi.Output<string>;
}

/** Every SSH key that Croft generates is made here. */
export function keyPair(name: string, parent: pulumi.Resource): KeyPair {
  const key = new tls.PrivateKey(name, { algorithm: "ED25519" }, { parent });
  return {
    publicKey: key.publicKeyOpenssh.apply((text) => text.trim()),
    privateKey: pulumi.secret(key.privateKeyOpenssh),
  };
}
