// The sandbox's private CA, whose certificates the tls stand-in's code writes.
import { createPrivateKey, generateKeyPairSync } from "node:crypto";
import { isIP } from "node:net";
import path from "node:path";
import { writeFile } from "../files";
import { certificates, requests } from "../plugins/tls/provider";

export interface KeyPair {
  cert: string;
  key: string;
}

const TERMS = { validityPeriodHours: 3650 * 24, earlyRenewalHours: 0, setSubjectKeyId: true, setAuthorityKeyId: true };

export function newKey(): string {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  return privateKey.export({ type: "sec1", format: "pem" }).toString();
}

export function newAuthority(): KeyPair {
  const key = newKey();
  const identity = { privateKeyPem: key, subject: { commonName: "Croft sandbox CA" } };
  const terms = { ...TERMS, isCaCertificate: true, allowedUses: ["cert_signing", "crl_signing"] };
  const { outputs } = certificates().selfSign({ ...identity, ...terms }, createPrivateKey(key));
  return { cert: outputs.certPem as string, key };
}

/** A certificate for `localhost` and the given names and addresses, good for a server and for a client. */
export function newCertificate(ca: KeyPair, hosts: string[]): KeyPair {
  const key = newKey();
  const names = { dnsNames: ["localhost", ...hosts.filter((host) => !isIP(host))], ipAddresses: hosts.filter(isIP) };
  const identity = { ...names, privateKeyPem: key, subject: { commonName: "Croft sandbox" } };
  const certRequestPem = requests().writeRequest(identity, createPrivateKey(key));
  const allowedUses = ["digital_signature", "server_auth", "client_auth"];
  const terms = { ...TERMS, validityPeriodHours: 365 * 24, isCaCertificate: false, allowedUses };
  const request = { ...terms, certRequestPem, caCertPem: ca.cert };
  const { outputs } = certificates().signRequest(request, createPrivateKey(ca.key));
  return { cert: outputs.certPem as string, key };
}

/** Writes a new certificate and its key into a folder, and returns their paths. MinIO insists on these names. */
export function writeCertificate(folder: string, ca: KeyPair, hosts: string[]): KeyPair {
  const { cert, key } = newCertificate(ca, hosts);
  return {
    cert: writeFile(path.join(folder, "public.crt"), cert),
    key: writeFile(path.join(folder, "private.key"), key),
  };
}
