// Reduces a resource's outputs to what must not differ between two runs, using ssh-keygen and openssl to read them.
import { execFileSync } from "node:child_process";
import { X509Certificate, createPrivateKey, createPublicKey } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { mapValues } from "../../../components/core/values";
import type { Props, Value } from "../../../sandbox/plugins/values";
import { findPrograms } from "../../../sandbox/tools";
import { LONG } from "./upstream-cases";

export function inspectors(folder: string) {
  const programs = findPrograms({ openssl: "openssl=3", "ssh-keygen": "openssh" });
  const run = (program: keyof typeof programs, args: string[], input?: string) =>
    execFileSync(programs[program], args, { input, encoding: "utf8", stdio: "pipe" });
  function file(name: string, text: string): string {
    fs.writeFileSync(path.join(folder, name), text, { mode: 0o600 });
    return path.join(folder, name);
  }

  const label = (pem: string) => [pem.split("\n")[0], pem.endsWith("-----\n")];
  const withoutSignature = (text: string) => text.replace(/Signature Value:[^]*/, "");

  function text(result: string): Value {
    const characters = [...result];
    if (characters.length === LONG) return [...new Set(characters)].sort().join("");
    return [/[A-Z]/, /[a-z]/, /\d/, /[\W_]/].map((kind) => characters.filter((one) => kind.test(one)).length);
  }

  function bytes(all: Props, encoded: string, encoding: BufferEncoding | "dec"): Value {
    const prefix = String(all.prefix ?? "");
    const data = Buffer.from(String(all.hex).slice(prefix.length), "hex");
    const expected = encoding === "dec" ? BigInt(`0x0${data.toString("hex")}`) : data.toString(encoding);
    return { length: data.length, agrees: encoded === `${prefix}${expected}` };
  }

  function privateKey(pem: string, all: Props): Value {
    if (!all.publicKeyPem) return pem;
    const key = createPrivateKey(pem);
    const { modulusLength, namedCurve } = key.asymmetricKeyDetails ?? {};
    const agrees = createPublicKey(key).export({ type: "spki", format: "pem" }) === all.publicKeyPem;
    return [label(pem), key.asymmetricKeyType, modulusLength, namedCurve, agrees];
  }

  /** Signing shows that the private half is right too. */
  function opensshKey(pem: string, all: Props): Value {
    const key = file("key", pem);
    const signature = file("signature", run("ssh-keygen", ["-Y", "sign", "-n", "test", "-f", key], "text"));
    run("ssh-keygen", ["-Y", "check-novalidate", "-n", "test", "-s", signature], "text");
    return [label(pem), pem.indexOf("\n", 40), run("ssh-keygen", ["-y", "-f", key]) === all.publicKeyOpenssh];
  }

  const fingerprint = (hash: string, prefix: string) => (value: string, all: Props) =>
    run("ssh-keygen", ["-l", "-E", hash, "-f", "-"], String(all.publicKeyOpenssh)).split(" ")[1] === prefix + value;

  function certificate(pem: string, all: Props): Value {
    const parsed = new X509Certificate(pem);
    const issuer = new X509Certificate(String(all.caCertPem ?? pem));
    const options = ["-text", "-noout", "-nameopt", "multiline,show_type", "-certopt", "no_serial,no_validity"];
    return {
      label: label(pem),
      text: withoutSignature(run("openssl", ["x509", ...options], pem)),
      signed: parsed.verify(issuer.publicKey),
      hours: (Date.parse(parsed.validTo) - Date.parse(parsed.validFrom)) / 3_600_000,
    };
  }

  const time = (field: "validFrom" | "validTo") => (value: string, all: Props) =>
    Math.floor(Date.parse(value) / 1000) * 1000 === Date.parse(new X509Certificate(String(all.certPem))[field]);

  const forms: Record<string, (value: string, all: Props) => Value> = {
    id(id, all) {
      if (all.certPem) return BigInt(id) === BigInt(`0x${new X509Certificate(String(all.certPem)).serialNumber}`);
      if (all.b64Url) return `${all.prefix ?? ""}${id}` === all.b64Url;
      return id === all.result ? "the result" : id.replace(/^[0-9a-f]{40}$/, "a SHA-1");
    },
    result: (result, all) => (all.length ? text(result) : result.replace(/[0-9a-f]/g, "x")),
    // The stand-in's cost is lower on purpose.
    bcryptHash: (hash) => hash.replace(/\d\d\$[./\w]{53}$/, ""),
    hex: (value, all) => bytes(all, value, "hex"),
    base64: (value, all) => bytes(all, value, "base64"),
    b64Std: (value, all) => bytes(all, value, "base64"),
    b64Url: (value, all) => bytes(all, value, "base64url"),
    dec: (value, all) => bytes(all, value, "dec"),
    privateKeyPem: privateKey,
    privateKeyPemPkcs8: privateKey,
    privateKeyOpenssh: opensshKey,
    publicKeyPem: label,
    publicKeyOpenssh: (value) => [value.replace(/ \S+/, ""), value.length],
    publicKeyFingerprintMd5: fingerprint("md5", "MD5:"),
    publicKeyFingerprintSha256: fingerprint("sha256", ""),
    certRequestPem: (pem, all) =>
      all.certPem
        ? pem
        : withoutSignature(
            run("openssl", ["req", "-verify", "-text", "-noout", "-nameopt", "multiline,show_type"], pem),
          ),
    certPem: certificate,
    validityStartTime: time("validFrom"),
    validityEndTime: time("validTo"),
  };

  return {
    formOf: (outputs: Props): Props =>
      mapValues(outputs, (value, key) => (value && forms[key] ? forms[key](String(value), outputs) : value)),
    verifyChain: (ca: string, leaf: string, ...options: string[]) =>
      run("openssl", ["verify", "-x509_strict", "-CAfile", file("ca", ca), ...options], leaf).trim(),
  };
}
