import { createHash, createPrivateKey, createPublicKey, generateKeyPair, type KeyObject } from "node:crypto";
import { promisify } from "node:util";
import { z } from "zod";
import { type Inputs, kind } from "../kind";
import { opensshOutputs } from "./openssh";
import { unpem } from "./pem";

const ALGORITHMS: Record<string, string> = { rsa: "RSA", ec: "ECDSA", ed25519: "ED25519" };
const NATIVE_FORM = { RSA: "pkcs1", ECDSA: "sec1", ED25519: "pkcs8" } as const;

export const sha1 = (data: Buffer | string): Buffer => createHash("sha1").update(data).digest();

export const publicDer = (key: KeyObject): Buffer => createPublicKey(key).export({ type: "spki", format: "der" });

export function readKey(text: string): { key: KeyObject; algorithm: string } {
  unpem(text, "RSA PRIVATE KEY", "EC PRIVATE KEY", "PRIVATE KEY");
  const key = createPrivateKey(text);
  const algorithm = ALGORITHMS[key.asymmetricKeyType ?? ""];
  if (!algorithm) throw new Error(`unsupported private key type: ${key.asymmetricKeyType}`);
  return { key, algorithm };
}

const inputs = {
  algorithm: z.enum(["RSA", "ECDSA", "ED25519"]),
  rsaBits: z.int().default(2048),
  ecdsaCurve: z.enum(["P224", "P256", "P384", "P521"]).default("P224"),
};

function generate({ algorithm, rsaBits, ecdsaCurve }: Inputs<typeof inputs>) {
  const pair = promisify(generateKeyPair);
  if (algorithm === "ED25519") return pair("ed25519", {});
  if (algorithm === "ECDSA") return pair("ec", { namedCurve: ecdsaCurve.replace("P", "P-") });
  if (rsaBits < 1024) throw new Error(`${rsaBits}-bit RSA keys are insecure`);
  return pair("rsa", { modulusLength: rsaBits });
}

const secrets = ["privateKeyPem", "privateKeyPemPkcs8", "privateKeyOpenssh"];

export const PrivateKey = kind({
  inputs,
  replaces: Object.keys(inputs),
  computed: [...secrets, "publicKeyPem", "publicKeyOpenssh", "publicKeyFingerprintMd5", "publicKeyFingerprintSha256"],
  secrets,
  async create(wanted) {
    const { privateKey, publicKey } = await generate(wanted);
    const outputs = {
      privateKeyPem: privateKey.export({ type: NATIVE_FORM[wanted.algorithm], format: "pem" }).toString(),
      privateKeyPemPkcs8: privateKey.export({ type: "pkcs8", format: "pem" }).toString(),
      publicKeyPem: publicKey.export({ type: "spki", format: "pem" }).toString(),
      ...opensshOutputs(privateKey),
    };
    return { id: sha1(publicDer(privateKey)).toString("hex"), outputs };
  },
});
