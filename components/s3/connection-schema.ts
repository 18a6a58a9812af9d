import { isIP } from "node:net";
import { z } from "zod";
import type { Problem } from "../core/errors";
import {
  certificatePem,
  checked,
  exclusive,
  input,
  mark,
  metadataShape,
  name,
  object,
  port,
  scopeShape,
  secretText,
  textWhere,
} from "../core/schema/parts";
import { unbracketed } from "../core/text";
import { isEndpointUrl } from "./names";

const url = textWhere(
  isEndpointUrl,
  "must be an http or https URL with no path, query or password",
  "write it like https://s3.example.org:9000, and give the bucket and the keys separately",
);
const host = textWhere(
  (value) => isIP(unbracketed(value)) > 0 || /^[a-z0-9]([\w.-]*[a-z0-9])?\.?$/i.test(value),
  "must be a host name or an IP address, with no scheme or port",
  'use "url" for a whole URL',
);
export const region = textWhere(/^[\w-]+$/, "must be letters, digits and hyphens", "use a name such as eu-central-1");
export const accessStyle = z.enum(["path", "virtualHosted"]);

export const tls = z.union([
  z.enum(["none", "unverified", "webPki"]),
  checked(
    object({
      /** The PEM certificate of the CA that signed the store's certificate. */
      ca: input(certificatePem).optional(),
      /** A secret class whose `ca.crt` key holds the CA's certificate. */
      secretClass: name.optional(),
    }),
    (value) => (value.ca === undefined ? exclusive(value, ["ca", "secretClass"], true) : []),
  ),
]);

/** It goes into a header. An empty one counts as none, so that one config serves keys of both kinds. */
export const sessionToken = mark(
  input(textWhere(/^[!-~]*$/, "must be one line with no spaces", "give the token exactly as the store issued it")),
  { secret: true },
);

export function checkKeys(value: { accessKey?: unknown; secretKey?: unknown; sessionToken?: unknown }): Problem[] {
  if (value.sessionToken && (value.accessKey ?? value.secretKey) === undefined) {
    const fix = "give the accessKey and secretKey that were issued with it, or remove it";
    return [{ path: ["sessionToken"], message: "works only together with accessKey and secretKey", fix }];
  }
  if ((value.accessKey === undefined) === (value.secretKey === undefined)) return [];
  const path = [value.accessKey === undefined ? "accessKey" : "secretKey"];
  return [{ path, message: "is required, as keys come in pairs", fix: "add it" }];
}

export const credentials = z.union([
  z.literal("anonymous"),
  checked(
    object({
      /** The access key's id. */
      accessKey: secretText.optional(),
      /** The secret access key. */
      secretKey: secretText.optional(),
      /** The session token of temporary keys. An empty string means no token. */
      sessionToken: sessionToken.optional(),
      /**
       * A secret class that holds the keys. If the config does not declare the class, the keys are read from the Secret
       * of that name.
       */
      secretClass: name.optional(),
    }),
    (value) =>
      (value.accessKey ?? value.secretKey ?? (value.sessionToken || undefined))
        ? checkKeys(value)
        : exclusive(value, ["accessKey", "secretClass"], true),
  ),
]);

const addressShape = {
  /**
   * The store's URL. It is shorthand for `host`, `port` and whether to use TLS.
   * @example url: "https://fsn1.your-objectstorage.com"
   */
  url: input(url).optional(),
  /** The store's host name or address. */
  host: input(host).optional(),
  /**
   * The store's port.
   * @default 443, or 80 without TLS
   */
  port: input(port).optional(),
  /**
   * How to verify the store's certificate: `webPki` trusts the public CAs, `{ ca }` or `{ secretClass }` trusts one CA,
   * `unverified` accepts any certificate, and `none` uses plain HTTP.
   * @default "webPki", or "none" for an http URL
   */
  tls: tls.optional(),
  /**
   * Whether a bucket's name goes in the path or in the host name.
   * @default "path"
   */
  accessStyle: accessStyle.optional(),
  /**
   * An access key and secret key, a secret class, or `anonymous`.
   * @example credentials: { accessKey: "ACCESS_KEY_ID", secretKey: "SECRET_ACCESS_KEY" }
   */
  credentials: credentials.optional(),
};

type AddressFields = { [K in keyof typeof addressShape]?: unknown };

function checkAddress(value: AddressFields, required: boolean): Problem[] {
  const problems = [...exclusive(value, ["url", "host"], required), ...exclusive(value, ["url", "port"])];
  const { url, tls } = value;
  if (typeof url === "string" && tls !== undefined && /^https/i.test(url) === (tls === "none")) {
    problems.push({ path: ["tls"], message: "contradicts the scheme of the URL", fix: "change one of the two" });
  }
  return problems;
}

const connectionShape = {
  ...addressShape,
  /**
   * The region that requests are signed for.
   * @default the one in the host name of a well-known store, or else "us-east-1"
   * @example region: "eu-central-1"
   */
  region: input(region).optional(),
  /**
   * The endpoint and credentials that Croft itself uses to manage buckets, if they differ from the workloads'. Omitted
   * keys default to the connection's.
   */
  management: z.union([url, checked(object(addressShape), (value) => checkAddress(value, false))]).optional(),
};

const checkConnection = (value: AddressFields): Problem[] => checkAddress(value, true);
export const inlineConnection = checked(object(connectionShape), checkConnection);

export const publishShape = {
  ...metadataShape,
  /**
   * Whether to write the ConfigMap and Secret for workloads.
   * @default true, but false where `stackable` is set and a secret class is left to Stackable
   */
  publish: z.boolean().optional(),
};

export const componentShape = {
  ...scopeShape,
  /**
   * The connection's name. Buckets refer to it by this name, and its Kubernetes objects are named after it.
   * @default the component's name
   */
  name: name.optional(),
  /**
   * Whether to also create Stackable's custom resources.
   * @default false
   */
  stackable: z.boolean().optional(),
};

export const connectionArgs = checked(
  object({ ...connectionShape, ...publishShape, ...componentShape }),
  checkConnection,
);
export const connectionEntry = checked(
  object({
    /** The name that buckets use for the connection. Its Kubernetes objects are named after it. */
    name,
    ...connectionShape,
    ...publishShape,
  }),
  checkConnection,
);

export type Tls = z.output<typeof tls>;
export type Credentials = z.output<typeof credentials>;
export type ConnectionSpec = z.output<typeof inlineConnection>;
export type ConnectionEntry = z.output<typeof connectionEntry>;
