// The inputs that requests and certificates share.
import { z } from "zod";
import type { Inputs } from "../kind";
import { EXTENDED_USES, KEY_USES } from "./uses";

const text = z.string().optional();
export const off = z.boolean().default(false);

export const identity = {
  privateKeyPem: z.string(),
  dnsNames: z.array(z.string()).optional(),
  ipAddresses: z.array(z.string().min(1)).optional(),
  uris: z.array(z.string().min(1)).optional(),
  subject: z
    .strictObject({
      commonName: text,
      country: text,
      emailAddress: text,
      locality: text,
      organization: text,
      organizationalUnit: text,
      postalCode: text,
      province: text,
      serialNumber: text,
      streetAddresses: z.array(z.string()).optional(),
    })
    .optional(),
};
export type Identity = Inputs<typeof identity>;

export const terms = {
  validityPeriodHours: z.int().min(0),
  earlyRenewalHours: z.int().min(0).default(0),
  allowedUses: z.array(z.enum([...KEY_USES, ...Object.keys(EXTENDED_USES)])),
  isCaCertificate: off,
  maxPathLength: z.int().min(-1).optional(),
  setSubjectKeyId: off,
};
export type Terms = Inputs<typeof terms>;
