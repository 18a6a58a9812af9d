# A whole product on one server. Put your own names, image and commands in, and use it as your cloud.yaml.
# In the sandbox it needs the `hosts` of the `local` environment that `croft init` writes.
name: acme
rootDomain: acme.example # A zone at Hetzner DNS.

servers:
  - { name: main, hetznerInstanceType: cx33, dataSize: 40 }

services:
  - { type: postgresql, name: db, server: main, databases: [{ name: shop }], rotation: { age: 90d } }
  - { type: valkey, name: queue, server: main, rotation: { age: 90d } }
  - type: docker
    name: web
    server: main
    image: ${env:IMAGE:registry.example/shop:1.4}
    stateless: true
    endpoints: [{ containerPort: 8080 }]
    domains: [acme.example, { name: www.acme.example, redirectTo: acme.example }]
    links: [db, queue] # DATABASE_URL and REDIS_URL
    resources: { memory: 1Gi }
    maxBodySize: 10Mi
    jobs:
      - { name: report, schedule: "0 3 * * *", timeZone: Europe/Berlin, command: [bin/report], timeout: 30m }
  - { type: docker, name: worker, server: main, from: web, command: [bin/worker], stateless: true }
  - type: docker
    name: admin
    server: main
    from: web
    command: [bin/admin]
    stateless: true
    endpoints: [{ containerPort: 8080 }]
    domains: [admin.acme.example]
    access: { from: [192.0.2.0/28] } # The office.

environments:
  # It is at https://web.staging.acme.example, behind a login: pulumi config set --secret secret:staging-password
  staging:
    protect: false
    servers: [{ name: main, hetznerInstanceType: cx23, dataSize: 10 }]
    services:
      - name: web
        domains: []
        access: { basicAuth: { username: team, password: "${secret:staging-password}" } }
      - { name: admin, enabled: false }
