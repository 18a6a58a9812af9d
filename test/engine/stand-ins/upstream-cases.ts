import type { Props } from "../../../sandbox/plugins/values";
import { EXTENDED_USES, KEY_USES } from "../../../sandbox/plugins/tls/uses";

/** A type, its inputs, and edits to plan after it is made. An input such as `@rsa` names a fixture. */
export type Case = [kind: string, inputs: Props, edits?: Props];

const edited = (kind: string, inputs: Props, edits: Props[]) => edits.map((edit): Case => [kind, inputs, edit]);
const varied = (kind: string, base: Props, variants: Props[]) =>
  variants.map((variant): Case => [kind, { ...base, ...variant }]);

const keeperCases = (kind: string, inputs: Props): Case[] => [
  ...edited(kind, inputs, [{}, { keepers: {} }, { keepers: { a: "1" } }]),
  ...edited(kind, { ...inputs, keepers: { a: "1" } }, [{}, { keepers: { a: "2" } }, { keepers: undefined }]),
  [kind, { ...inputs, keepers: {} }, { keepers: undefined }],
];

/** So long that every character of the alphabet appears. */
export const LONG = 3000;
const none = { upper: false, lower: false, numeric: false, special: false };

const textCases = (kind: string): Case[] => [
  ...varied(kind, { length: LONG }, [
    {},
    { special: false },
    { number: false },
    { upper: false, numeric: false, overrideSpecial: "" },
    { ...none, special: true, overrideSpecial: 'äß_\\"' },
    { special: false, overrideSpecial: "~" },
    none,
    { ...none, minLower: 1 },
    { number: false, numeric: true },
    { length: 0 },
    { length: 1.5 },
    { length: undefined },
    { length: 3, minUpper: 2, minNumeric: 2 },
    { length: 10, minUpper: 1, minLower: 2, minNumeric: 3, minSpecial: 4 },
    { length: 4, special: false, minSpecial: 4 },
    { colour: "red" },
  ]),
  ...edited(kind, { length: LONG }, [
    ...["upper", "lower", "numeric", "number", "special"].flatMap((key) => [{ [key]: false }, { [key]: true }]),
    ...["minUpper", "minLower", "minNumeric", "minSpecial"].map((key) => ({ [key]: 1 })),
    { length: 9 },
    { minUpper: 0 },
    { overrideSpecial: "_" },
    { overrideSpecial: "" },
  ]),
  [kind, { length: LONG, overrideSpecial: "" }, { overrideSpecial: undefined }],
  [kind, { length: LONG, numeric: false }, { numeric: undefined }],
  ...keeperCases(kind, { length: LONG }),
];

const subject = {
  commonName: "shop.example",
  country: "DE",
  emailAddress: "ops@shop.example",
  locality: "Köln",
  organization: "Shop & Co",
  organizationalUnit: "ops_team",
  postalCode: "50667",
  province: "NRW",
  serialNumber: "7",
  streetAddresses: ["Second line", "A 1"],
};
const names = { dnsNames: ["shop.example", "*.shop.example"], ipAddresses: ["192.0.2.1", "2001:db8::1"] };
const everything = { subject, ...names, uris: ["spiffe://shop.example/web"] };

const identities: Props[] = [
  {},
  everything,
  { subject: undefined, ...names },
  { subject: undefined },
  { subject: { commonName: "" }, dnsNames: [] },
  ...["@rsa", "@p224", "@p384", "@p521", "@ed25519", "@pkcs8", "@openssh", "@ca", "no key", undefined].map(
    (privateKeyPem) => ({ privateKeyPem }),
  ),
  { ipAddresses: ["192.0.2.256"] },
  { ipAddresses: [""] },
  { dnsNames: ["köln.example"] },
  { uris: ["://nothing"] },
  { uris: [""] },
];
const identityEdits: Props[] = [
  {},
  { privateKeyPem: "@rsa" },
  { dnsNames: ["a.example"] },
  { dnsNames: [] },
  { ipAddresses: ["192.0.2.1"] },
  { uris: ["https://a.example"] },
  { subject: { commonName: "other" } },
];

const terms = { validityPeriodHours: 48, allowedUses: ["digital_signature", "server_auth"] };
const termVariants: Props[] = [
  { allowedUses: [...Object.keys(EXTENDED_USES).reverse(), ...KEY_USES] },
  { allowedUses: [] },
  { allowedUses: ["everything"] },
  { allowedUses: undefined },
  { validityPeriodHours: -1 },
  { validityPeriodHours: 876_000 },
  { earlyRenewalHours: -1 },
  { setSubjectKeyId: true },
  ...[-1, 0, 2].map((maxPathLength) => ({ maxPathLength })),
  ...[undefined, -2, -1, 0, 2].map((maxPathLength) => ({ isCaCertificate: true, maxPathLength })),
];
const termCases = (kind: string, base: Props): Case[] => [
  ...varied(kind, base, termVariants),
  ...edited(kind, base, [
    { validityPeriodHours: 49 },
    { allowedUses: ["server_auth", "digital_signature"] },
    { earlyRenewalHours: 47 },
    { earlyRenewalHours: 48 },
    { isCaCertificate: true },
    { isCaCertificate: false },
    { setSubjectKeyId: true },
    { maxPathLength: 1 },
  ]),
  [kind, { ...base, validityPeriodHours: 0 }, {}],
  [kind, { ...base, isCaCertificate: true, maxPathLength: 1 }, { maxPathLength: undefined }],
];

const holder = { privateKeyPem: "@p256", subject: { commonName: "web" } };
const selfSigned = { ...holder, ...terms };
const signed = { certRequestPem: "@request", caCertPem: "@ca", caPrivateKeyPem: "@rsa", ...terms };

export const FIXTURES = {
  keys: {
    rsa: { algorithm: "RSA" },
    ed25519: { algorithm: "ED25519" },
    ...Object.fromEntries([224, 256, 384, 521].map((n) => [`p${n}`, { algorithm: "ECDSA", ecdsaCurve: `P${n}` }])),
  },
  request: { ...holder, ...everything },
  ca: { ...terms, privateKeyPem: "@rsa", subject: { commonName: "CA" }, isCaCertificate: true },
};

export const CASES: Case[] = [
  ...textCases("RandomPassword"),
  ...textCases("RandomString"),
  ...varied("RandomBytes", {}, [{}, { length: 0 }, { length: 1 }, { length: 64 }]),
  ["RandomBytes", { length: 8 }, { length: 9 }],
  ...keeperCases("RandomBytes", { length: 8 }),
  ...varied("RandomId", {}, [{}, { byteLength: 0 }, { byteLength: 31, prefix: "web-" }]),
  ...edited("RandomId", { byteLength: 8 }, [{ byteLength: 9 }, { prefix: "a" }]),
  ...keeperCases("RandomId", { byteLength: 8 }),
  ...keeperCases("RandomUuid", {}),
  ...keeperCases("RandomUuid4", {}),

  ...varied("PrivateKey", {}, [...Object.values(FIXTURES.keys), {}, { algorithm: "rsa" }, { algorithm: "ECDSA" }]),
  ...varied("PrivateKey", { algorithm: "RSA" }, [{ rsaBits: 512 }, { rsaBits: 1024 }, { ecdsaCurve: "P999" }]),
  ...edited("PrivateKey", { algorithm: "ED25519" }, [{}, { algorithm: "RSA" }, { rsaBits: 2048 }, { rsaBits: 4096 }]),
  ["PrivateKey", { algorithm: "ECDSA" }, { ecdsaCurve: "P256" }],

  ...varied("CertRequest", holder, identities),
  ...edited("CertRequest", holder, identityEdits),

  ...varied("SelfSignedCert", selfSigned, [
    ...identities,
    { isCaCertificate: true, subject: undefined },
    { setAuthorityKeyId: true },
    { setAuthorityKeyId: true, isCaCertificate: true },
    ...["@rsa", "@ed25519"].map((privateKeyPem) => ({ privateKeyPem, setSubjectKeyId: true, setAuthorityKeyId: true })),
  ]),
  ...edited("SelfSignedCert", selfSigned, [...identityEdits, { setAuthorityKeyId: true }]),
  ...termCases("SelfSignedCert", selfSigned),

  ...varied("LocallySignedCert", signed, [
    {},
    { caPrivateKeyPem: "@p256" },
    { caCertPem: "@leaf" },
    { caCertPem: "@request" },
    { certRequestPem: "@ca" },
    { certRequestPem: "no request" },
  ]),
  ...edited("LocallySignedCert", signed, [{}, { caCertPem: "@leaf" }, { caPrivateKeyPem: "@p256" }]),
  ...termCases("LocallySignedCert", signed),
];
