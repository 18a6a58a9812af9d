import type { Problem } from "../../core/errors";
import type { Endpoint } from "../references";

export const STACKABLE_S3 = "s3.stackable.tech/v1alpha1";
export const STACKABLE_SECRETS = "secrets.stackable.tech/v1alpha1";
export const CLASS_LABEL = "secrets.stackable.tech/class";
/** Stackable's operators name a volume `<class>-s3-credentials`, which must fit 63 characters. */
export const CLASS_NAME_LIMIT = 48;

/** Each pod finds the class's Secret in its own namespace, so a class never crosses namespaces either. */
export const SECRET_CLASS_SPEC = { backend: { k8sSearch: { searchNamespace: { pod: {} } } } };

export const NO_SESSION_TOKEN: Problem = {
  path: ["credentials", "sessionToken"],
  message: "cannot go to Stackable, whose products read only accessKey and secretKey",
  fix: "give it keys that last, or turn stackable off; temporary keys for Croft's own calls go under management",
};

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
