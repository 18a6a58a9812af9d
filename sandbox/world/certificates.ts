// The sandbox's private CA, made with the stand-in for the tls provider.
import { createPrivateKey, generateKeyPairSync } from "node:crypto";
import { isIPv4 } from "node:net";
import path from "node:path";
import { writeFile } from "../files";
import { selfSign, signRequest } from "../plugins/tls/certificate";
import { writeRequest } from "../plugins/tls/request";

export interface KeyPair {
  cert: string;
  key: string;
}

const termsFor = (days: number) => ({ validityPeriodHours: 24 * days, earlyRenewalHours: 0, setSubjectKeyId: true });

export function newKey(): string {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  return privateKey.export({ type: "sec1", format: "pem" }).toString();
}

export function newAuthority(): KeyPair {
  const key = newKey();
  const identity = { privateKeyPem: key, subject: { commonName: "Croft sandbox CA" }, setAuthorityKeyId: true };
  const terms = { ...termsFor(3650), isCaCertificate: true, allowedUses: ["cert_signing", "crl_signing"] };
  return { cert: String(selfSign({ ...identity, ...terms }, createPrivateKey(key)).outputs.certPem), key };
}

/** A certificate for `localhost` and the given names and IPv4 addresses, good for a server and for a client. */
export function newCertificate(ca: KeyPair, hosts: string[]): KeyPair {
  const key = newKey();
  const names = { dnsNames: ["localhost", ...hosts.filter((it) => !isIPv4(it))], ipAddresses: hosts.filter(isIPv4) };
  const identity = { privateKeyPem: key, subject: { commonName: "Croft sandbox" }, ...names };
  const pems = { certRequestPem: writeRequest(identity, createPrivateKey(key)), caCertPem: ca.cert };
  const terms = {
    ...termsFor(365),
    isCaCertificate: false,
    allowedUses: ["digital_signature", "server_auth", "client_auth"],
  };
  return { cert: String(signRequest({ ...pems, ...terms }, createPrivateKey(ca.key)).outputs.certPem), key };
}

/** Writes a new certificate and its key into a folder, and returns their paths. MinIO insists on these names. */
export function writeCertificate(folder: string, ca: KeyPair, hosts: string[]): KeyPair {
  const { cert, key } = newCertificate(ca, hosts);
  return {
    cert: writeFile(path.join(folder, "public.crt"), cert),
    key: writeFile(path.join(folder, "private.key"), key),
  };
}
