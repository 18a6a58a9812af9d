export const BUCKET_NAME_RULE =
  "must be 3 to 63 lower-case letters, digits, dots and hyphens, with a letter or digit at each end and around each " +
  "dot, and neither look like an IP address nor use a prefix or suffix that AWS reserves";

/** What a generated name's suffix adds: a hyphen and eight hex digits. */
export const SUFFIX_LENGTH = 9;

/** True for a name that every S3 store accepts. */
export function isBucketName(name: string): boolean {
  return (
    /^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$/.test(name) &&
    !/\.\.|\.-|-\.|^\d+\.\d+\.\d+\.\d+$/.test(name) &&
    !/^(xn--|sthree-|amzn-s3-demo-)|(-s3alias|--ol-s3|\.mrap|--x-s3|--table-s3)$/.test(name)
  );
}

/** Tells a URL from a connection's name. */
export function isUrl(text: string): boolean {
  return text.includes("://");
}

export function isEndpointUrl(text: string): boolean {
  return /^https?:\/\/[\w.:[\]-]+\/?$/i.test(text) && URL.canParse(text) && new URL(text).port !== "0";
}
