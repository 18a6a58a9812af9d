import { at, entriesAt, lacks, type Resource, textAt } from "../../components/core/planned";
import { isUnverifiedBucket } from "../../components/s3/state";
import { isLinkedStore, plannedRelease, storePort } from "../../components/services/state";
import { type Rule, where } from "../rule";
import { variablesOf, writesConfigMap } from "../workloads";

const ENDPOINT = /(^|_)(AWS_ENDPOINT_URL(_S3)?|(S3|MINIO)_(ENDPOINT(_URL)?|URL))$/i;

/** The endpoints among variables, where they are plain HTTP or where Croft's variable beside them says unverified. */
function weakVariables(resource: Resource, storePorts: ReadonlySet<number>): string[] {
  const inMap = writesConfigMap(resource) ? entriesAt(resource.props, "data") : [];
  return [...variablesOf(resource), ...inMap].flatMap(([name, value]) => {
    // Garage has no TLS on the private network, where a firewall admits only the services that link to it.
    const isLink = plannedRelease(resource) && isLinkedStore(String(value), storePorts);
    const plain = ENDPOINT.test(name) && /^http:/i.test(String(value)) && !isLink;
    return plain || (name.endsWith("BUCKET_TLS") && value === "unverified") ? [name] : [];
  });
}

function isWeakForStackable({ type, props }: Resource): boolean {
  if (!type.startsWith("kubernetes:s3.stackable.tech/")) return false;
  const connection = type.endsWith(":S3Connection") ? at(props, "spec") : at(props, "spec", "connection", "inline");
  return textAt(connection, "host") !== undefined && lacks(connection, "tls", "verification", "server");
}

export function s3VerifiedTls(): Rule {
  const storePorts = new Set<number>();
  return {
    name: "s3-verified-tls",
    description: "S3 is reached over TLS, with its certificate verified.",
    lenient: "advisory",
    check(resource) {
      const port = storePort(resource);
      if (port) storePorts.add(port);
      const weak =
        isUnverifiedBucket(resource) ||
        plannedRelease(resource)?.backups()?.tls === "unverified" ||
        isWeakForStackable(resource);
      const names = weakVariables(resource, storePorts);
      return where(
        weak || names.length > 0,
        `It reaches S3 without verified TLS${names.length > 0 ? `, by ${names.join(", ")}` : ""}.`,
        "use an https URL and verify it; for a private CA, give the connection its certificate as tls.ca",
      );
    },
  };
}
