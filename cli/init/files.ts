// The files of a new project.
import { stringify } from "yaml";

const pulumiProject = (name: string): string => `name: ${name}
description: The platform that cloud.yaml describes
runtime:
  name: nodejs
  options:
    typescript: false
    nodeargs: --max-semi-space-size=64 # Less time in garbage collection, for some more memory.
main: index.js
`;

const PROGRAM = `const pulumi = require("@pulumi/pulumi");
const { loadConfig, Platform, speedUpSdk } = require("pulumi-croft");

// Turns off aids to debugging that slow every run. CROFT_DEBUG=1 keeps them.
speedUpSdk();

const file = new pulumi.Config().get("file") ?? "cloud.yaml";
const platform = new Platform("platform", loadConfig(file, { environment: pulumi.getStack() }));

// urls, summary and credentials. To see the last two: pulumi stack output NAME --show-secrets
module.exports = platform.outputs;
`;

const config = (name: string): string => `# yaml-language-server: $schema=node_modules/pulumi-croft/cloud.schema.json
# The whole platform. Every key is in node_modules/pulumi-croft/docs/reference.md.
#
# To deploy for real, follow first-deployment.md in that folder, from step 3. You need the Pulumi CLI, a Hetzner
# project and keys for its Object Storage. It rents one server. First put your own ranges under prod, below.
name: ${name}
# rootDomain: example.org # A zone at Hetzner DNS. With it, each site gets a name and HTTPS.

# Set this to false and run \`pulumi up\` once, and \`pulumi destroy\` may then delete volumes and buckets.
protect: true

# The services share this server. One with no \`server\` gets a server of its own.
servers:
  - name: main
    dataSize: 16 # In GB, for the data of all its services. It can grow, and never shrink.
    # hetznerInstanceType: cx33 # For more CPU and memory than a cx23 has.

services:
  - type: postgresql
    name: db
    server: main
    databases: [{ name: app }]
    rotation: { age: 90d } # Like the secret below, its passwords change at the first \`up\` after that.
  - type: docker
    name: web
    server: main
    image: docker.io/library/nginx:1.29 # Put your app here.
    endpoints: [{ containerPort: 80 }]
    links: [db, uploads, cookie] # Each sets variables in the container, such as DATABASE_URL.

s3:
  connections:
    - name: main
      url: https://fsn1.your-objectstorage.com
      region: fsn1
      credentials:
        accessKey: \${secret:s3-access-key}
        secretKey: \${secret:s3-secret-key}
  buckets:
    - { name: uploads, connection: main }

secrets:
  - { name: cookie, keys: [key], age: 90d }

# The stack's name picks an entry, which overrides what stands above. A stack with no entry, such as dev, gets the base.
environments:
  # The sandbox: npx croft sandbox -- pulumi up
  local:
    namespace: ${name} # The sandbox has a cluster, so pods there get the bucket and the secret too.
    hosts:
      renderTo: \${env:CROFT_SANDBOX_HOSTS_DIR} # Empty with --boot, where hosts are reached by SSH.
      acme:
        directory: \${env:CROFT_SANDBOX_ACME_URL:https://acme.sandbox.test/dir}
    services:
      - name: web
        image: registry.sandbox.test/app:v1
        endpoints: [{ containerPort: 8080 }]
    s3:
      connections:
        - name: main
          url: \${env:CROFT_SANDBOX_S3_URL}
          region: \${env:CROFT_SANDBOX_S3_REGION}
          tls:
            ca: \${env:CROFT_SANDBOX_S3_CA}
          credentials:
            accessKey: \${env:CROFT_SANDBOX_S3_ACCESS_KEY}
            secretKey: \${env:CROFT_SANDBOX_S3_SECRET_KEY}

  # The policy pack is strict here: it wants SSH limited to known ranges, backups in a bucket, and secrets that rotate.
  prod:
    hosts:
      # List your own ranges here, such as 192.0.2.0/24, or set this variable to one. Whatever runs \`up\` must be in one.
      sshAllowFrom:
        - \${env:SSH_ALLOW_FROM}
    providers:
      - { type: backup_local }
      - { type: backup_s3, bucket: backups }
    s3:
      buckets:
        - name: backups
          # The app gets the keys of main, so the backups need others. A key of Hetzner's opens every bucket of its
          # project, so make these in a second project, or use another provider.
          connection:
            url: https://nbg1.your-objectstorage.com
            region: nbg1
            credentials:
              accessKey: \${secret:backup-access-key}
              secretKey: \${secret:backup-secret-key}
`;

const IGNORED = `node_modules
.sandbox/
croft-state.*.json
`;

export function projectFiles(name: string): Record<string, string> {
  // A name such as null needs quotes.
  const scalar = stringify(name, { version: "1.1" }).trim();
  return {
    "Pulumi.yaml": pulumiProject(scalar),
    "index.js": PROGRAM,
    "cloud.yaml": config(scalar),
    ".gitignore": IGNORED,
  };
}

/** It has no dependency: Croft is not on npm, and `npm install` adds it from where the user has it. */
export const manifestOf = (name: string): string => `${JSON.stringify({ name, private: true }, undefined, 2)}\n`;
