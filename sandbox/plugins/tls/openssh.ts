// Writes keys in OpenSSH's formats, which Node's crypto module does not.
import { createHash, type KeyObject, randomBytes } from "node:crypto";
import { pem } from "./pem";

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

const strings = (...items: (Buffer | string)[]): Buffer =>
  Buffer.concat(items.flatMap((item) => [uint32(Buffer.byteLength(item)), Buffer.from(item)]));

const bytesOf = (base64url = "") => Buffer.from(base64url, "base64url");

/** The shortest two's complement form of a positive number. */
export function signed(magnitude: Buffer): Buffer {
  const digits = magnitude.subarray(magnitude.findIndex(Boolean));
  return (digits[0] ?? 0) < 0x80 ? digits : Buffer.concat([Buffer.of(0), digits]);
}

const numbers = (...items: (string | undefined)[]) => items.map((item) => signed(bytesOf(item)));

function fields(key: KeyObject): { type: string; open: (Buffer | string)[]; all: (Buffer | string)[] } {
  const { kty, crv = "", n, e, d, qi, p, q, x, y } = key.export({ format: "jwk" });
  if (kty === "RSA") return { type: "ssh-rsa", open: numbers(e, n), all: numbers(n, e, d, qi, p, q) };
  if (kty === "OKP") {
    return { type: "ssh-ed25519", open: [bytesOf(x)], all: [bytesOf(x), Buffer.concat([bytesOf(d), bytesOf(x)])] };
  }
  const curve = crv.replace("P-", "nistp");
  const open = [curve, Buffer.concat([Buffer.of(4), bytesOf(x), bytesOf(y)])];
  return { type: `ecdsa-sha2-${curve}`, open, all: [...open, ...numbers(d)] };
}

export function md5Fingerprint(publicKey: Buffer): string {
  const hex = createHash("md5").update(publicKey).digest("hex");
  return hex.replace(/..(?!$)/g, "$&:");
}

/** SSH has no P-224, so for such a key all four are empty. */
export function opensshOutputs(key: KeyObject): Record<string, string> {
  if (key.asymmetricKeyDetails?.namedCurve === "secp224r1") {
    return { privateKeyOpenssh: "", publicKeyOpenssh: "", publicKeyFingerprintMd5: "", publicKeyFingerprintSha256: "" };
  }
  const { type, open, all } = fields(key);
  const publicKey = strings(type, ...open);
  const check = randomBytes(4);
  const body = Buffer.concat([check, check, strings(type, ...all, "")]);
  const padding = Buffer.of(1, 2, 3, 4, 5, 6, 7).subarray(0, (8 - (body.length % 8)) % 8);
  const file = Buffer.concat([
    Buffer.from("openssh-key-v1\0"),
    strings("none", "none", ""),
    uint32(1),
    strings(publicKey, Buffer.concat([body, padding])),
  ]);
  return {
    privateKeyOpenssh: pem("OPENSSH PRIVATE KEY", file),
    publicKeyOpenssh: `${type} ${publicKey.toString("base64")}\n`,
    publicKeyFingerprintMd5: md5Fingerprint(publicKey),
    publicKeyFingerprintSha256: `SHA256:${createHash("sha256").update(publicKey).digest("base64").replace(/=+$/, "")}`,
  };
}
