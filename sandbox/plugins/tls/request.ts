// Who a certificate is for, and the signing request that carries this to a CA.
import { type KeyObject, sign } from "node:crypto";
import { isIP } from "node:net";
import { Attributes, CertificationRequest, CertificationRequestInfo } from "@peculiar/asn1-csr";
import { AsnConvert, OctetString } from "@peculiar/asn1-schema";
import * as x509 from "@peculiar/asn1-x509";
import type { Identity } from "./inputs";
import { publicDer } from "./keys";
import { pem, unpem } from "./pem";

const EXTENSION_REQUEST = "1.2.840.113549.1.9.14";
const EMAIL = "1.2.840.113549.1.9.1";

/** In the order that Go writes them. */
const NAME_PARTS = {
  country: "2.5.4.6",
  province: "2.5.4.8",
  locality: "2.5.4.7",
  streetAddresses: "2.5.4.9",
  postalCode: "2.5.4.17",
  organization: "2.5.4.10",
  organizationalUnit: "2.5.4.11",
  commonName: "2.5.4.3",
  serialNumber: "2.5.4.5",
  emailAddress: EMAIL,
} as const;

const SIGNATURES: Record<string, { oid: string; hash: string | null }> = {
  rsa: { oid: "1.2.840.113549.1.1.11", hash: "sha256" },
  ed25519: { oid: "1.3.101.112", hash: null },
  secp224r1: { oid: "1.2.840.10045.4.3.2", hash: "sha256" },
  prime256v1: { oid: "1.2.840.10045.4.3.2", hash: "sha256" },
  secp384r1: { oid: "1.2.840.10045.4.3.3", hash: "sha384" },
  secp521r1: { oid: "1.2.840.10045.4.3.4", hash: "sha512" },
};

export interface Applicant {
  subject: x509.Name;
  publicKey: x509.SubjectPublicKeyInfo;
  alternativeNames?: x509.SubjectAlternativeName;
}

export const der = (value: unknown): Buffer => Buffer.from(AsnConvert.serialize(value));
export const arrayBuffer = (bytes: Buffer): ArrayBuffer => Uint8Array.from(bytes).buffer;

export const extension = (extnID: string, value: unknown, critical = false): x509.Extension =>
  new x509.Extension({ extnID, critical, extnValue: new OctetString(der(value)) });

export function findExtension<T>(list: x509.Extension[] | undefined, id: string, type: new () => T): T | undefined {
  const found = list?.find(({ extnID }) => extnID === id);
  return found && AsnConvert.parse(found.extnValue, type);
}

export function signer(key: KeyObject) {
  const type = key.asymmetricKeyDetails?.namedCurve ?? key.asymmetricKeyType ?? "";
  const scheme = SIGNATURES[type];
  if (!scheme) throw new Error(`cannot sign with a key of type ${type}`);
  return {
    algorithm: new x509.AlgorithmIdentifier({ algorithm: scheme.oid, parameters: type === "rsa" ? null : undefined }),
    sign: (value: unknown) => arrayBuffer(sign(scheme.hash, der(value), key)),
  };
}

function namePart(type: string, text: string): x509.AttributeTypeAndValue {
  const isPrintable = /^[A-Za-z0-9 '()+,./:=?-]*$/.test(text);
  const form = type === EMAIL ? "ia5String" : isPrintable ? "printableString" : "utf8String";
  return new x509.AttributeTypeAndValue({ type, value: new x509.AttributeValue({ [form]: text }) });
}

function distinguishedName(subject: Identity["subject"] = {}): x509.Name {
  const parts = Object.entries(NAME_PARTS).map(([key, type]) => {
    const given = subject[key as keyof typeof NAME_PARTS];
    const omitted = given === undefined || (given === "" && (key === "commonName" || key === "serialNumber"));
    const items = (omitted ? [] : [given].flat()).map((text) => namePart(type, text));
    return items.sort((a, b) => Buffer.compare(der(a), der(b)));
  });
  return new x509.Name(
    parts.filter((items) => items.length > 0).map((items) => new x509.RelativeDistinguishedName(items)),
  );
}

export function applicant(identity: Identity, key: KeyObject): Applicant {
  const { subject, dnsNames = [], ipAddresses = [], uris = [] } = identity;
  const badIp = ipAddresses.find((ip) => !isIP(ip));
  if (badIp) throw new Error(`invalid IP address: ${badIp}`);
  const badName = dnsNames.find((name) => /\P{ASCII}/u.test(name));
  if (badName) throw new Error(`"${badName}" cannot be encoded as an IA5String`);
  const badUri = uris.find((uri) => /^:|%(?![0-9a-f]{2})/i.test(uri) || (uri.includes("://") && !URL.canParse(uri)));
  if (badUri) throw new Error(`invalid URI: ${badUri}`);
  const names = [
    ...dnsNames.map((dNSName) => ({ dNSName })),
    ...ipAddresses.map((iPAddress) => ({ iPAddress })),
    ...uris.map((uniformResourceIdentifier) => ({ uniformResourceIdentifier })),
  ].map((name) => new x509.GeneralName(name));
  return {
    subject: distinguishedName(subject),
    publicKey: AsnConvert.parse(publicDer(key), x509.SubjectPublicKeyInfo),
    alternativeNames: names.length > 0 ? new x509.SubjectAlternativeName(names) : undefined,
  };
}

export function writeRequest(identity: Identity, key: KeyObject): string {
  const { subject, publicKey, alternativeNames } = applicant(identity, key);
  const attributes = new Attributes();
  if (alternativeNames) {
    const extensions = new x509.Extensions([extension(x509.id_ce_subjectAltName, alternativeNames)]);
    attributes.push(new x509.Attribute({ type: EXTENSION_REQUEST, values: [AsnConvert.serialize(extensions)] }));
  }
  const info = new CertificationRequestInfo({ subject, subjectPKInfo: publicKey, attributes });
  const { algorithm, sign } = signer(key);
  const request = { certificationRequestInfo: info, signatureAlgorithm: algorithm, signature: sign(info) };
  return pem("CERTIFICATE REQUEST", der(new CertificationRequest(request)));
}

/** As upstream, the subject's email address does not reach the certificate. */
export function readRequest(text: string): Applicant {
  const request = AsnConvert.parse(unpem(text, "CERTIFICATE REQUEST"), CertificationRequest);
  const { subject, subjectPKInfo, attributes } = request.certificationRequestInfo;
  const requested = attributes?.find(({ type }) => type === EXTENSION_REQUEST)?.values[0];
  const extensions = requested && AsnConvert.parse(requested, x509.Extensions);
  return {
    subject: new x509.Name([...subject].filter((part) => part[0]?.type !== EMAIL)),
    publicKey: subjectPKInfo,
    alternativeNames: findExtension(extensions, x509.id_ce_subjectAltName, x509.SubjectAlternativeName),
  };
}
