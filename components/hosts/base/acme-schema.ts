// Where certificates come from. The URL and the address are single words in Caddy's config, and go on to the ACME server.
import { z } from "zod";
import { hostNameFault } from "../../core/schema/domain-name";
import { checked, type Fault, object, textWhere, textWithout } from "../../core/schema/parts";
import { isHttpUrl } from "../../core/schema/patterns";

function emailFault(address: string): Fault | undefined {
  const fix = "write it like ops@acme.example";
  const [, user = "", domain = ""] = /^([^@]*)@(.*)$/s.exec(address) ?? [];
  if (!user.split(".").every((part) => /^[\w+'-]+$/.test(part))) return { rule: "must be an email address", fix };
  const fault = hostNameFault(domain);
  const exactFix = fault?.exactFix && `${fault.exactFix} after the @`;
  return fault && { rule: `must be an email address, whose domain ${fault.rule}`, fix, exactFix };
}

const emailAddress: z.ZodString = textWithout(emailFault);

export const acme = checked(
  object({
    /**
     * The directory URL of an ACME server.
     * @default Let's Encrypt
     */
    directory: textWhere(
      (url) => /^https:\/\/[\w.:[\]-]+(\/[\w./~%-]*)?$/.test(url) && !/%(?![\da-f]{2})/i.test(url) && isHttpUrl(url),
      "must be an https URL",
      "use one such as https://acme-staging-v02.api.letsencrypt.org/directory",
    ).optional(),
    /**
     * The contact address of the ACME account.
     * @example email: "ops@example.org"
     */
    email: emailAddress.optional(),
    /**
     * Allows a config that needs more certificates than Let's Encrypt issues in a week. Set it if the stack already has
     * the certificates, or if you add them in steps.
     * @default false
     */
    exceedRateLimits: z.boolean().optional(),
  }),
  ({ directory, email }) =>
    directory === undefined && email !== undefined && !/@.*\./.test(email)
      ? [
          {
            path: ["email"],
            message: `got "${email}", but Let's Encrypt needs a public domain`,
            fix: "give an address that gets mail",
          },
        ]
      : [],
);
