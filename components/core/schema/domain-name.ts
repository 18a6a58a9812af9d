// Names in the DNS, as resolvers, Hetzner, Caddy and certificate authorities read them.
import { isIP } from "node:net";
import { domainToASCII } from "node:url";
import type { z } from "zod";
import { type Fault, textWithout } from "./parts";

export const LONGEST_DOMAIN = 253;
const LONGEST_LABEL = 63;
const EXAMPLE = "write it like shop.example.org";

/** What stands against looking a name up. Any case and underscores pass, and so does a name of one label. */
export function hostNameFault(name: string, letters: string = "letters"): Fault | undefined {
  const fault = (rule: string, meant?: string): Fault => ({
    rule,
    fix: EXAMPLE,
    // What was meant may have a fault of its own, which the next run names.
    ...(meant && { exactFix: `write ${meant}` }),
  });
  if (/[:/@]/.test(name)) return fault("must be a name with no user and no port, and no scheme or path");
  if (/\P{ASCII}/u.test(name)) {
    return fault("must be in its ASCII form, with xn-- for letters such as umlauts", domainToASCII(name));
  }
  if (name.endsWith(".")) return fault("must not end with a dot", name.slice(0, -1));
  const labels = name.split(".");
  if (!labels.every((label) => /^(?!-)[\w-]+(?<!-)$/.test(label))) {
    return fault(
      `must be ${letters}, digits and hyphens, in parts joined by single dots, with no hyphen at a part's end`,
    );
  }
  if (name.length > LONGEST_DOMAIN || labels.some((label) => label.length > LONGEST_LABEL)) {
    return fault(`must have at most ${LONGEST_LABEL} characters between dots, and ${LONGEST_DOMAIN} in all`);
  }
  return /^\d+$/.test(labels.at(-1) ?? "") ? fault("must not end in a number, as only an IP address does") : undefined;
}

/** What stands against giving a name DNS records and a certificate. */
export function domainFault(name: string): Fault | undefined {
  if (name.includes("*")) {
    const rule = "must be one name: wildcards are not supported, as their certificates need a DNS challenge";
    return { rule, fix: "list each name, such as www.shop.example.org" };
  }
  const fault = isIP(name) ? undefined : hostNameFault(name, "lower-case letters");
  if (fault) return fault;
  if (/[A-Z]/.test(name))
    return { rule: "must be in lower case", fix: EXAMPLE, exactFix: `write ${name.toLowerCase()}` };
  if (name.includes("_")) return { rule: "must have no underscore, which no certificate allows", fix: "use a hyphen" };
  if (!/\.[a-z][a-z0-9-]*$/.test(name)) return { rule: "must be a public domain name", fix: EXAMPLE };
  if (domainToASCII(name) === name) return undefined;
  return {
    rule: "must have valid Punycode after xn--",
    fix: "write the name in Unicode, and the next error will show its ASCII form",
  };
}

export const domainName: z.ZodString = textWithout(domainFault);

/** A host to connect to. A final dot keeps a resolver from trying its search domains. */
export const hostOrAddress: z.ZodString = textWithout((host) => {
  const fault = isIP(host) ? undefined : hostNameFault(host.replace(/(?<=\w)\.$/, ""));
  return fault && { ...fault, fix: "write it like host.example.org or 192.0.2.7, with no scheme or port" };
});
