// Stands in for pulumi-tls, which wraps terraform-provider-tls.
import { z } from "zod";
import { bridge } from "../bridge";
import { kind } from "../kind";
import type { Props } from "../values";
import { identity, off, terms } from "./inputs";
import { PrivateKey, readKey, sha1 } from "./keys";

// These two load the ASN.1 libraries, which a preview never needs.
export const requests = (): typeof import("./request") => require("./request");
export const certificates = (): typeof import("./certificate") => require("./certificate");

const isDue = (state: Props, { earlyRenewalHours }: Props) =>
  Date.parse(String(state.validityEndTime)) - Number(earlyRenewalHours) * 3_600_000 <= Date.now();

/** A certificate that is due is replaced by a plain `up`, with no refresh. */
const certificate = <Shape extends z.ZodRawShape>(inputs: Shape, algorithmOutput: string) => ({
  inputs,
  replaces: Object.keys(inputs).filter((key) => key !== "earlyRenewalHours"),
  computed: ["certPem", "validityStartTime", "validityEndTime", "maxPathLength", algorithmOutput],
  expired: (state: Props, wanted: Props) => (isDue(state, wanted) ? "readyForRenewal" : undefined),
  read: (id: string, state: Props) => ({ id, outputs: { readyForRenewal: isDue(state, state) } }),
  update: () => ({ readyForRenewal: false }),
});

const SelfSignedCert = kind({
  ...certificate({ ...identity, ...terms, setAuthorityKeyId: off }, "keyAlgorithm"),
  secrets: ["privateKeyPem"],
  create(inputs) {
    const { key, algorithm } = readKey(inputs.privateKeyPem);
    const { id, outputs } = certificates().selfSign(inputs, key);
    return { id, outputs: { ...outputs, keyAlgorithm: algorithm } };
  },
});

const signing = { certRequestPem: z.string(), caCertPem: z.string(), caPrivateKeyPem: z.string() };
const LocallySignedCert = kind({
  ...certificate({ ...terms, ...signing }, "caKeyAlgorithm"),
  secrets: ["caPrivateKeyPem"],
  create(inputs) {
    const { key, algorithm } = readKey(inputs.caPrivateKeyPem);
    const { id, outputs } = certificates().signRequest(inputs, key);
    return { id, outputs: { ...outputs, caKeyAlgorithm: algorithm } };
  },
});

const CertRequest = kind({
  inputs: identity,
  replaces: Object.keys(identity),
  computed: ["certRequestPem", "keyAlgorithm"],
  secrets: ["privateKeyPem"],
  create(inputs) {
    const { key, algorithm } = readKey(inputs.privateKeyPem);
    const certRequestPem = requests().writeRequest(inputs, key);
    return { id: sha1(certRequestPem.trim()).toString("hex"), outputs: { certRequestPem, keyAlgorithm: algorithm } };
  },
});

export const tls = bridge({
  name: "tls",
  version: "5.6.1",
  kinds: { PrivateKey, SelfSignedCert, CertRequest, LocallySignedCert },
});
