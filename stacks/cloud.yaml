# yaml-language-server: $schema=../cloud.schema.json
# The whole platform. The stack's name picks an entry under `environments`, which overrides what stands above it.
name: acme
rootDomain: acme.example
namespace: acme

# Set this to false and run `pulumi up` once, and `pulumi destroy` may then delete volumes and buckets.
protect: true

services:
  - type: docker
    name: web
    image: docker.io/library/nginx:1.29
    endpoints: [{ containerPort: 80 }]
    environmentVars:
      COOKIE_KEY: ${secret:cookie-key/key}

s3:
  connections:
    - name: main
      url: https://s3.acme.example
  buckets:
    - name: uploads
      connection: main
      expiry: [{ prefix: tmp/, after: 7d }]
    - { name: findings, connection: main, onDelete: retain }

secrets:
  - name: cookie-key
    keys: [key]
    age: 30d
    static: { algorithm: HS256 }

guids:
  - name: sales
    displayName: Sales
    resource: { apiVersion: v1, kind: ConfigMap }

scans:
  bucket: findings
  runs:
    # Each night, nmap looks for ports that are open although nothing here declares them.
    - name: perimeter
      exposureOf: [web]
      schedule: "0 3 * * *"

environments:
  # The sandbox: `npm start`, or `npm start -- --boot` to have the servers run.
  local:
    hosts:
      renderTo: ${env:CROFT_SANDBOX_HOSTS_DIR} # Empty with --boot, where hosts are reached by SSH.
      acme:
        directory: ${env:CROFT_SANDBOX_ACME_URL:https://acme.sandbox.test/dir}
    services:
      - name: web
        image: registry.sandbox.test/app:v1
        endpoints: [{ containerPort: 8080 }]
    s3:
      connections:
        - name: main
          url: ${env:CROFT_SANDBOX_S3_URL}
          region: ${env:CROFT_SANDBOX_S3_REGION}
          tls:
            ca: ${env:CROFT_SANDBOX_S3_CA}
          credentials:
            accessKey: ${env:CROFT_SANDBOX_S3_ACCESS_KEY}
            secretKey: ${env:CROFT_SANDBOX_S3_SECRET_KEY}

  dev:
    namespace: acme-dev
    s3:
      connections:
        - name: main
          url: https://s3.dev.acme.example
          credentials: &keys
            accessKey: ${env:AWS_ACCESS_KEY_ID}
            secretKey: ${env:AWS_SECRET_ACCESS_KEY}

  # It passes the strict profile: pulumi preview -s prod --policy-pack policy
  prod:
    namespace: acme-prod
    hosts:
      sshAllowFrom: [192.0.2.0/24] # Put your own ranges here. Whatever runs `up` must be in one.
    providers:
      - { type: backup_local }
      - { type: backup_s3, bucket: backups }
    services:
      - { name: web, instances: 2 }
    s3:
      connections:
        - name: main
          credentials: *keys
      buckets:
        - { name: uploads, versioning: true }
        - name: backups
          # Pods get the keys of main, so the backups need others.
          connection:
            url: https://s3.elsewhere.example
            credentials:
              accessKey: ${env:BACKUP_ACCESS_KEY}
              secretKey: ${env:BACKUP_SECRET_KEY}
