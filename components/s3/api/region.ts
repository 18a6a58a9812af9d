export const DEFAULT_REGION = "us-east-1";

/** The host names of stores that want requests signed for the region in that name. */
const REGIONAL_HOSTS = [
  /^([a-z]+\d+)\.your-objectstorage\.com$/, // Hetzner
  /(?:^|\.)s3(?:-fips)?(?:\.dualstack)?[.-]([a-z]{2}(?:-[a-z]+)+-\d+)(?:\.vpce)?\.amazonaws\.com(?:\.cn)?$/,
  /^s3\.([a-z]+-[a-z]+-\d+)\.backblazeb2\.com$/,
  /^s3\.([a-z]+-[a-z]+-\d+)\.wasabisys\.com$/, // Its aliases, such as nl-1, are no regions.
  /^s3\.([a-z]+-[a-z]+)\.scw\.cloud$/, // Scaleway
  /^s3\.([a-z-]+)\.(?:io|perf)\.cloud\.ovh\.net$/,
];

/** The region that a store's host name gives, if any. */
export function regionIn(host: string): string | undefined {
  const name = host.toLowerCase().replace(/\.$/, "");
  return REGIONAL_HOSTS.map((pattern) => pattern.exec(name)?.[1]).find(Boolean);
}
