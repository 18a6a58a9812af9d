// The rules by which a store lets other sites' pages use a bucket.
import { z } from "zod";
import { seconds } from "../core/duration";
import { duration, type Fault, mark, object, textWhere, textWithout } from "../core/schema/parts";
import { canonicalJson } from "../core/values";

/** A browser's origin is compared letter by letter. */
function originFault(text: string): Fault | undefined {
  const origin = /^https?:\/\/[^*]+$/i.test(text) && URL.canParse(text) ? new URL(text).origin : undefined;
  if (text === "*" || origin === text) return undefined;
  const rule = 'must be "*", or an origin: a scheme, a host and any port, with no path and no wildcard';
  return { rule, fix: "write it like https://shop.example", exactFix: origin && `write ${origin}` };
}

const header = textWhere(/^([\w-]+|\*)$/, 'must be the name of a header, or "*"', "write it like Content-Type");

const corsRule = object({
  /** The origins that may send requests, such as `https://shop.example`, or `*` for any. */
  origins: z.array(textWithout(originFault)).min(1),
  /**
   * The allowed HTTP methods.
   * @default GET, HEAD, PUT and POST
   */
  methods: z
    .array(z.enum(["GET", "HEAD", "PUT", "POST", "DELETE"]))
    .min(1)
    .optional(),
  /**
   * The allowed request headers.
   * @default any
   */
  headers: z.array(header).optional(),
  /**
   * The response headers that browsers may read.
   * @default ETag, which multipart uploads need
   */
  exposeHeaders: z.array(header).optional(),
  /**
   * How long a browser may cache the result of a preflight request.
   * @default 1h
   */
  maxAge: duration.optional(),
});

export const corsRules = mark(z.array(corsRule), { replace: true });

/** As in S3's XML. A type, as an interface would not pass for XML content. */
export type CorsRule = Record<"AllowedOrigin" | "AllowedMethod" | "AllowedHeader" | "ExposeHeader", string[]> & {
  /** How long a browser may remember it. */
  MaxAgeSeconds?: string;
};

/** One for each origin, as Garage answers with all of a rule's origins, which no browser takes. */
export const resolveCors = (rules: z.output<typeof corsRules>): CorsRule[] =>
  rules.flatMap(
    ({ origins, methods = ["GET", "HEAD", "PUT", "POST"], headers = ["*"], exposeHeaders = ["ETag"], maxAge = "1h" }) =>
      origins.map((origin) => ({
        AllowedOrigin: [origin],
        AllowedMethod: methods,
        AllowedHeader: headers,
        ExposeHeader: exposeHeaders,
        MaxAgeSeconds: String(seconds(maxAge)),
      })),
  );

/** Stores reorder a rule's lists, and change the case of headers. */
export function sameCors(a: readonly CorsRule[], b: readonly CorsRule[]): boolean {
  const meaningOf = ({ MaxAgeSeconds, ...lists }: CorsRule): unknown => [
    MaxAgeSeconds,
    ...(["AllowedOrigin", "AllowedMethod", "AllowedHeader", "ExposeHeader"] as const).map((key) =>
      [...new Set(lists[key].map((item) => item.toLowerCase()))].sort(),
    ),
  ];
  return canonicalJson(a.map(meaningOf)) === canonicalJson(b.map(meaningOf));
}
