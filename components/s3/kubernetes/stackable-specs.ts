import type { Endpoint } from "../references";

export const STACKABLE_S3 = "s3.stackable.tech/v1alpha1";
export const CLASS_LABEL = "secrets.stackable.tech/class";

/** The spec of Stackable's S3Connection. */
export function stackableConnection(endpoint: Endpoint, classes: { keys?: string; ca?: string }): object {
  const verification = {
    none: undefined,
    unverified: { none: {} },
    webPki: { server: { caCert: { webPki: {} } } },
    ca: { server: { caCert: { secretClass: classes.ca } } },
  }[endpoint.tls];
  return {
    host: endpoint.host,
    port: endpoint.port,
    accessStyle: endpoint.accessStyle === "path" ? "Path" : "VirtualHosted",
    region: { name: endpoint.region },
    ...(classes.keys && { credentials: { secretClass: classes.keys } }),
    ...(verification && { tls: { verification } }),
  };
}
