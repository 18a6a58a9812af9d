import { createPrivateKey, X509Certificate } from "node:crypto";

/** Why a CA cannot sign at that time, if it cannot. */
export function issuerError(certificate: string, privateKey: string, now: number): string | undefined {
  let reading = "certificate";
  try {
    const ca = new X509Certificate(certificate);
    if (!ca.ca) return "the issuer's certificate is not that of a CA.";
    if (Date.parse(ca.validTo) <= now) return `the issuer's certificate expired on ${ca.validTo}.`;
    reading = "private key";
    return ca.checkPrivateKey(createPrivateKey(privateKey))
      ? undefined
      : "the issuer's private key does not match its certificate.";
  } catch {
    return `the issuer's ${reading} cannot be read as unencrypted PEM.`;
  }
}

/** A certificate followed by those of its issuers, short of the root, which clients must have already. */
export function withChain(certificate: string, issuer: string): string {
  const chain = (issuer.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? []).filter((pem) => {
    const parsed = new X509Certificate(pem);
    return !parsed.verify(parsed.publicKey);
  });
  return [certificate.trim(), ...chain, ""].join("\n");
}
