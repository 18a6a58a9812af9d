// Issues certificates with the fields and extensions that Go's x509 package gives upstream's.
import { type KeyObject, randomBytes } from "node:crypto";
import { AsnConvert, OctetString } from "@peculiar/asn1-schema";
import * as x509 from "@peculiar/asn1-x509";
import type { Created } from "../provider";
import type { Identity, Terms } from "./inputs";
import { publicDer, sha1 } from "./keys";
import { signed } from "./openssh";
import { pem, unpem } from "./pem";
import { applicant, type Applicant, arrayBuffer, der, extension, findExtension, readRequest, signer } from "./request";
import { EXTENDED_USES, KEY_USES } from "./uses";

const ED25519 = "1.3.101.112";

interface Issuer {
  name: x509.Name;
  key: KeyObject;
  /** What goes into the authority key identifier, if anything. */
  keyId?: Buffer;
}

function subjectKeyId({ publicKey }: Applicant, terms: Terms): Buffer | undefined {
  if (!terms.isCaCertificate && !terms.setSubjectKeyId) return undefined;
  const bits = Buffer.from(publicKey.subjectPublicKey);
  return sha1(publicKey.algorithm.algorithm === ED25519 ? der(new OctetString(bits)) : bits);
}

function extensions(holder: Applicant, issuer: Issuer, terms: Terms): x509.Extensions {
  const { allowedUses, isCaCertificate, maxPathLength = 0 } = terms;
  const bits = KEY_USES.reduce((sum, use, bit) => sum + (allowedUses.includes(use) ? 1 << bit : 0), 0);
  const purposes = allowedUses.flatMap((use) => EXTENDED_USES[use] ?? []);
  // Upstream takes a path length of 0 for no limit.
  const pathLenConstraint = maxPathLength > 0 ? maxPathLength : undefined;
  if (pathLenConstraint && !isCaCertificate) throw new Error("only a CA may have a maxPathLength");
  const keyId = subjectKeyId(holder, terms);
  const keyIdentifier = issuer.keyId && new x509.KeyIdentifier(issuer.keyId);
  const list = [
    bits > 0 && extension(x509.id_ce_keyUsage, new x509.KeyUsage(bits), true),
    purposes.length > 0 && extension(x509.id_ce_extKeyUsage, new x509.ExtendedKeyUsage(purposes)),
    extension(x509.id_ce_basicConstraints, new x509.BasicConstraints({ cA: isCaCertificate, pathLenConstraint }), true),
    keyId && extension(x509.id_ce_subjectKeyIdentifier, new x509.SubjectKeyIdentifier(keyId)),
    keyIdentifier && extension(x509.id_ce_authorityKeyIdentifier, new x509.AuthorityKeyIdentifier({ keyIdentifier })),
    holder.alternativeNames &&
      extension(x509.id_ce_subjectAltName, holder.alternativeNames, holder.subject.length === 0),
  ];
  return new x509.Extensions(list.filter((item) => item instanceof x509.Extension));
}

function issue(holder: Applicant, issuer: Issuer, terms: Terms): Created {
  if (terms.isCaCertificate && holder.subject.length === 0) throw new Error("a CA certificate must have a subject");
  const serial = randomBytes(16);
  const notBefore = new Date();
  const notAfter = new Date(notBefore.getTime() + terms.validityPeriodHours * 3_600_000);
  const { algorithm, sign } = signer(issuer.key);
  const tbsCertificate = new x509.TBSCertificate({
    version: x509.Version.v3,
    serialNumber: arrayBuffer(signed(serial)),
    signature: algorithm,
    issuer: issuer.name,
    validity: new x509.Validity({ notBefore, notAfter }),
    subject: holder.subject,
    subjectPublicKeyInfo: holder.publicKey,
    extensions: extensions(holder, issuer, terms),
  });
  const certificate = { tbsCertificate, signatureAlgorithm: algorithm, signatureValue: sign(tbsCertificate) };
  return {
    id: BigInt(`0x${serial.toString("hex")}`).toString(),
    outputs: {
      certPem: pem("CERTIFICATE", der(new x509.Certificate(certificate))),
      validityStartTime: notBefore.toISOString(),
      validityEndTime: notAfter.toISOString(),
      readyForRenewal: false,
    },
  };
}

export function selfSign(wanted: Identity & Terms & { setAuthorityKeyId: boolean }, key: KeyObject): Created {
  const holder = applicant(wanted, key);
  const keyId = wanted.setAuthorityKeyId ? subjectKeyId(holder, wanted) : undefined;
  if (wanted.setAuthorityKeyId && !keyId) throw new Error("setAuthorityKeyId needs a subject key identifier");
  return issue(holder, { name: holder.subject, key, keyId }, wanted);
}

export function signRequest(wanted: Terms & { certRequestPem: string; caCertPem: string }, key: KeyObject): Created {
  const holder = readRequest(wanted.certRequestPem);
  const ca = AsnConvert.parse(unpem(wanted.caCertPem, "CERTIFICATE"), x509.Certificate).tbsCertificate;
  if (!der(ca.subjectPublicKeyInfo).equals(publicDer(key))) {
    throw new Error("caPrivateKeyPem is not the key of caCertPem");
  }
  const caKeyId = findExtension(ca.extensions, x509.id_ce_subjectKeyIdentifier, x509.SubjectKeyIdentifier);
  const keyId = caKeyId && !der(ca.subject).equals(der(holder.subject)) ? Buffer.from(caKeyId.buffer) : undefined;
  return issue(holder, { name: ca.subject, key, keyId }, wanted);
}
