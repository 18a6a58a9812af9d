// The sandbox's private CA. Node can sign but cannot write a certificate, so this file lays out the DER itself.
import { createHash, createPublicKey, generateKeyPairSync, randomBytes, sign, X509Certificate } from "node:crypto";
import { isIPv4 } from "node:net";
import path from "node:path";
import { writeFile } from "../files";

export interface KeyPair {
  cert: string;
  key: string;
}

const DAY_MS = 86_400_000;
const CA_NAME = "Croft sandbox CA";

function der(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const size = body.length;
  const length = size < 128 ? [size] : size < 256 ? [0x81, size] : [0x82, size >> 8, size & 255];
  return Buffer.concat([Buffer.from([tag, ...length]), body]);
}

const hex = (text: string) => Buffer.from(text, "hex");
const sequence = (...parts: Buffer[]) => der(0x30, ...parts);
const oid = (encoded: string) => der(0x06, hex(encoded));
const TRUE = der(0x01, hex("ff"));
const ECDSA_SHA256 = sequence(oid("2a8648ce3d040302"));
const OID = {
  commonName: oid("550403"),
  subjectKeyId: oid("551d0e"),
  keyUsage: oid("551d0f"),
  altNames: oid("551d11"),
  basicConstraints: oid("551d13"),
  authorityKeyId: oid("551d23"),
  extendedKeyUsage: oid("551d25"),
  serverAuth: oid("2b06010505070301"),
  clientAuth: oid("2b06010505070302"),
};

const name = (text: string) => sequence(der(0x31, sequence(OID.commonName, der(0x0c, Buffer.from(text)))));
const extension = (id: Buffer, value: Buffer) => sequence(id, der(0x04, value));
const critical = (id: Buffer, value: Buffer) => sequence(id, TRUE, der(0x04, value));
const publicKeyOf = (key: string) => createPublicKey(key).export({ type: "spki", format: "der" });
const keyId = (key: string) => createHash("sha1").update(publicKeyOf(key)).digest();

function inDays(days: number): Buffer {
  const digits = new Date(Date.now() + days * DAY_MS).toISOString().replace(/\D/g, "");
  return der(0x17, Buffer.from(`${digits.slice(2, 14)}Z`));
}

export function newKey(): string {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  return privateKey.export({ type: "sec1", format: "pem" }).toString();
}

function issue(subject: string, days: number, extensions: Buffer[], caKey?: string): KeyPair {
  const key = newKey();
  const identifiers = [
    extension(OID.subjectKeyId, der(0x04, keyId(key))),
    extension(OID.authorityKeyId, sequence(der(0x80, keyId(caKey ?? key)))),
  ];
  const body = sequence(
    der(0xa0, der(0x02, hex("02"))),
    der(0x02, hex("01"), randomBytes(15)),
    ECDSA_SHA256,
    name(CA_NAME),
    sequence(inDays(-1), inDays(days)),
    name(subject),
    publicKeyOf(key),
    der(0xa3, sequence(...extensions, ...identifiers)),
  );
  const signed = sequence(body, ECDSA_SHA256, der(0x03, hex("00"), sign("sha256", body, caKey ?? key)));
  return { cert: new X509Certificate(signed).toString(), key };
}

export function newAuthority(): KeyPair {
  const signsCertificates = der(0x03, hex("0106"));
  return issue(CA_NAME, 3650, [
    critical(OID.basicConstraints, sequence(TRUE)),
    critical(OID.keyUsage, signsCertificates),
  ]);
}

/** A certificate for `localhost` and the given names and IPv4 addresses, good for a server and for a client. */
export function newCertificate(ca: KeyPair, hosts: string[]): KeyPair {
  const names = ["localhost", ...hosts].map((host) =>
    isIPv4(host) ? der(0x87, Buffer.from(host.split(".").map(Number))) : der(0x82, Buffer.from(host)),
  );
  const signsHandshakes = der(0x03, hex("0780"));
  const extensions = [
    critical(OID.keyUsage, signsHandshakes),
    extension(OID.extendedKeyUsage, sequence(OID.serverAuth, OID.clientAuth)),
    extension(OID.altNames, sequence(...names)),
  ];
  return issue("Croft sandbox", 365, extensions, ca.key);
}

/** Writes a new certificate and its key into a folder, and returns their paths. MinIO insists on these names. */
export function writeCertificate(folder: string, ca: KeyPair, hosts: string[]): KeyPair {
  const { cert, key } = newCertificate(ca, hosts);
  return {
    cert: writeFile(path.join(folder, "public.crt"), cert),
    key: writeFile(path.join(folder, "private.key"), key),
  };
}
