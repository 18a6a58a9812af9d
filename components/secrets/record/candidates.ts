// Declares the random and tls resources that supply a key's next value. Only the record reads them.
import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import * as tls from "@pulumi/tls";
import { digest } from "../../core/names";
import { toBase64 } from "../../core/text";
import { toUuid } from "../../core/uuid";
import type { Format, Issuer } from "../fields";
import { issuerError, withChain } from "../issuer";
import type { KeyPlan } from "../key-plans";
import type { Values } from "./rotation";

export interface Supply {
  candidate?: pulumi.Input<Values | undefined>;
  failure?: pulumi.Input<string | undefined>;
}

export interface CandidateArgs {
  plan: KeyPlan;
  /** Changes whenever a new candidate is needed. Known in every preview. */
  generation: pulumi.Input<string>;
  /** A certificate's common name, where it has no other name. */
  fallbackName: pulumi.Input<string>;
  /** `trusted` is true of a CA that Croft generated. */
  issuer?: Issuer & { trusted: boolean };
}

type Options = pulumi.CustomResourceOptions;

const PUBLIC_KEY_OUTPUTS = [
  "publicKeyPem",
  "publicKeyOpenssh",
  "publicKeyFingerprintMd5",
  "publicKeyFingerprintSha256",
];

/** The value in base64, from what the random provider made: text, or bytes in base64. */
function encode(format: Format, made: string): string {
  if (format === "bytes") return made;
  if (format === "base64url") return toBase64(Buffer.from(made, "base64").toString("base64url"));
  if (format === "uuid") return toBase64(toUuid(Buffer.from(made, "base64"), 4));
  return toBase64(format === "base64" ? toBase64(made) : made);
}

function randomValue(name: string, { plan, generation }: CandidateArgs, opts: Options): Supply {
  const { format, length = 16 } = plan.recipe;
  const keepers = { generation };
  // Mocks may leave a provider's output out, here and below. There is no candidate then.
  const offer = (output: pulumi.Output<string>): Supply => ({
    candidate: output.apply((made) => (made ? { [plan.parts.value]: encode(format, made) } : undefined)),
  });
  if (["bytes", "base64Bytes", "base64url", "uuid"].includes(format)) {
    // RandomUuid would put the value in its id, which state does not encrypt.
    return offer(new random.RandomBytes(name, { length, keepers }, opts).base64);
  }
  const alphabet = format === "hex" ? "0123456789abcdef" : plan.recipe.alphabet;
  const classes = alphabet
    ? { upper: false, lower: false, numeric: false, special: true, overrideSpecial: alphabet }
    : { special: false };
  return offer(new random.RandomPassword(name, { length, keepers, ...classes }, opts).result);
}

function certificate(
  name: string,
  privateKeyPem: pulumi.Output<string>,
  args: CandidateArgs,
  opts: Options,
): { pem: pulumi.Output<string | undefined>; failure?: Supply["failure"] } {
  const { issuer, plan } = args;
  const { dnsNames, ipAddresses, isCa = false, algorithm, validityHours = 0 } = plan.recipe;
  const commonName =
    plan.recipe.commonName ?? pulumi.output(dnsNames?.[0] ?? args.fallbackName).apply((text) => text.slice(0, 64));
  const request = { privateKeyPem, subject: { commonName }, dnsNames, ipAddresses };
  const leafUses = ["server_auth", "client_auth", ...(algorithm === "rsa" ? ["key_encipherment"] : [])];
  const terms = {
    validityPeriodHours: validityHours,
    isCaCertificate: isCa,
    setSubjectKeyId: true,
    allowedUses: ["digital_signature", ...(isCa ? ["cert_signing", "crl_signing"] : leafUses)],
  };
  const hidden = { ...opts, additionalSecretOutputs: ["certPem"] };
  if (!issuer) return { pem: new tls.SelfSignedCert(`${name}-cert`, { ...request, ...terms }, hidden).certPem };

  const { certRequestPem } = new tls.CertRequest(`${name}-request`, request, {
    ...opts,
    additionalSecretOutputs: ["certRequestPem"],
  });
  const sign = (): pulumi.Output<string> => {
    const signing = { certRequestPem, caCertPem: issuer.certificate, caPrivateKeyPem: issuer.privateKey, ...terms };
    const { certPem } = new tls.LocallySignedCert(`${name}-cert`, signing, hidden);
    return pulumi.all([certPem, issuer.certificate]).apply(([own, ca]) => own && withChain(own, ca));
  };
  if (issuer.trusted) return { pem: sign() };
  // A provider's error would stop the run before the Secret could say that it failed, so the CA is checked first.
  const failure = pulumi
    .all([issuer.certificate, issuer.privateKey])
    .apply(([ca, key]) => issuerError(ca, key, Date.now()));
  return { pem: failure.apply((error) => pulumi.output<string | undefined>(error ? undefined : sign())), failure };
}

function keyMaterial(name: string, args: CandidateArgs, opts: Options): Supply {
  const { recipe, parts } = args.plan;
  const { format, algorithm = "ecdsa", bits } = recipe;
  const size = { rsa: { rsaBits: bits }, ecdsa: { ecdsaCurve: `P${bits}` }, ed25519: {} }[algorithm];
  const key = new tls.PrivateKey(
    name,
    { algorithm: algorithm.toUpperCase(), ...size },
    { ...opts, additionalSecretOutputs: PUBLIC_KEY_OUTPUTS },
  );
  const signed = format === "certificate" ? certificate(name, key.privateKeyPem, args, opts) : undefined;
  const texts = pulumi.output({
    value: format === "ssh" ? key.privateKeyOpenssh : key.privateKeyPem,
    publicKey: key.publicKeyOpenssh,
    certificate: signed?.pem,
    ca: args.issuer ? (args.issuer.root ?? args.issuer.certificate) : signed?.pem,
  });
  const candidate = texts.apply((text) => {
    if (text.value === undefined || (signed && text.certificate === undefined)) return undefined;
    const roles = Object.entries(parts) as [keyof typeof parts, string][];
    return Object.fromEntries(roles.map(([role, part]) => [part, toBase64(text[role] ?? "")]));
  });
  return { candidate, failure: signed?.failure };
}

export function declareCandidate(name: string, args: CandidateArgs, opts: Options): Supply {
  if (args.plan.recipe.algorithm === undefined) return randomValue(name, args, opts);
  // A private key has no keepers, so a new generation is a new resource.
  const named = (generation: string): Supply => keyMaterial(`${name}-${digest(generation).slice(0, 8)}`, args, opts);
  if (typeof args.generation === "string") return named(args.generation);
  const supply = pulumi.output(args.generation).apply((generation) => pulumi.output(named(generation)));
  return { candidate: supply.apply(({ candidate }) => candidate), failure: supply.apply(({ failure }) => failure) };
}
