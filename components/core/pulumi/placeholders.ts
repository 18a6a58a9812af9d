// Values for what Pulumi's mocks leave out. Each has the form that Croft's schemas ask for.
import { generateKeyPairSync } from "node:crypto";
import { digest } from "../names";
import { toBase64 } from "../text";

export const placeholderText = (seed: string): string => `placeholder${digest(seed).slice(0, 21)}`;

export const placeholderCertificate = (seed: string): string =>
  `-----BEGIN CERTIFICATE-----\n${toBase64(placeholderText(seed))}\n-----END CERTIFICATE-----\n`;

export const placeholderPublicKey = (seed: string): string =>
  `ssh-ed25519 ${toBase64(`\0\0\0\x0bssh-ed25519\0\0\0\x20${placeholderText(seed)}`)}\n`;

export const placeholderPrivateKey = (): string =>
  String(generateKeyPairSync("ec", { namedCurve: "P-256" }).privateKey.export({ type: "sec1", format: "pem" }));
