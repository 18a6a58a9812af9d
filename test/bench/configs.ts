import { stringify } from "yaml";

export interface Size {
  services?: number;
  buckets?: number;
  secrets?: number;
  guids?: number;
  scans?: number;
}

export const times = <T>(count: number, make: (index: number) => T): T[] =>
  Array.from({ length: count }, (_, index) => make(index));

/** Every fifth is a database. The others are apps, each linked to one, to a bucket and to a secret. */
function service(index: number): object {
  const group = Math.floor(index / 5);
  if (index % 5 === 0) return { type: "postgresql", name: `db-${group}`, databases: [{ name: "shop" }] };
  return {
    type: "docker",
    name: `web-${index}`,
    image: "registry.example.org/shop:1.4",
    endpoints: [{ containerPort: 8080 }],
    links: [`db-${group}`, `bucket-${index}`, `secret-${index}`],
  };
}

/** A config for the sandbox, whose hosts are rendered. Its secrets have one key, which rotates after `age`. */
export function platform(name: string, size: Size, age: string | null = "30d"): string {
  const { services = 0, buckets = 0, secrets = 0, guids = 0, scans = 0 } = size;
  const variable = (name: string) => `\${env:CROFT_SANDBOX_${name}}`;
  const connection = {
    name: "main",
    url: variable("S3_URL"),
    tls: { ca: variable("S3_CA") },
    credentials: { accessKey: variable("S3_ACCESS_KEY"), secretKey: variable("S3_SECRET_KEY") },
  };
  const config = {
    name,
    namespace: name,
    hosts: { renderTo: variable("HOSTS_DIR") },
    services: times(services, service),
    s3: {
      connections: buckets > 0 ? [connection] : [],
      buckets: times(buckets, (index) => ({ name: `bucket-${index}`, connection: "main" })),
    },
    secrets: times(secrets, (index) => ({ name: `secret-${index}`, keys: ["password"], age: age ?? undefined })),
    guids: times(guids, (index) => ({ name: `guid-${index}`, resource: { apiVersion: "v1", kind: "ConfigMap" } })),
    scans: {
      bucket: scans > 0 ? "bucket-0" : undefined,
      runs: times(scans, (index) => ({ name: `scan-${index}`, exposureOf: [`db-${index}`], schedule: "0 3 * * *" })),
    },
  };
  return stringify(config, { aliasDuplicateObjects: false });
}
