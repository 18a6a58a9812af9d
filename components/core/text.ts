/** Percent-encodes all but RFC 3986's unreserved characters, so that the value is safe in every part of a URL. */
export function percentEncode(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** The value as one literal word of a shell. */
export const shellQuote = (value: string | number): string => `'${String(value).replaceAll("'", `'\\''`)}'`;

export const toBase64 = (text: string): string => Buffer.from(text).toString("base64");
export const fromBase64 = (base64: string): string => Buffer.from(base64, "base64").toString();
export const isBase64 = (text: string): boolean => /^[A-Za-z0-9+/]*={0,2}$/.test(text) && text.length % 4 === 0;

/** A URL's host without the brackets of an IPv6 address. */
export const unbracketed = (host: string): string => host.replace(/^\[(.*)\]$/, "$1");
