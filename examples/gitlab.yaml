# The 30 shared secrets of a GitLab install by Helm, for a release named "gitlab".
name: gitlab
namespace: gitlab

secrets:
  # Passwords and tokens
  - { name: gitlab-gitlab-initial-root-password, keys: [password], length: 64 }
  - { name: gitlab-redis-secret, keys: [secret], length: 64 }
  - { name: gitlab-postgresql-password, keys: [postgresql-password, postgresql-postgres-password], length: 64 }
  - { name: gitlab-gitlab-shell-secret, keys: [secret], length: 64 }
  - { name: gitlab-gitaly-secret, keys: [token], length: 64 }
  - { name: gitlab-minio-secret, keys: [accesskey, secretkey], length: 64 }
  - { name: gitlab-oauth-gitlab-pages-secret, keys: [appid, appsecret], length: 64 }
  - { name: gitlab-praefect-dbsecret, keys: [secret] }
  - { name: gitlab-praefect-secret, keys: [token], length: 64 }
  - { name: gitlab-openbao-audit-secret, keys: [token] }
  - name: gitlab-gitlab-runner-secret
    keys: [runner-registration-token]
    length: 64
    static: { runner-token: "" }

  # Values that are themselves base64
  - { name: gitlab-gitlab-pages-secret, keys: [shared_secret], format: base64 }
  - { name: gitlab-gitlab-pages-auth-secret, keys: [password], format: base64, length: 64 }
  - { name: gitlab-gitlab-kas-secret, keys: [kas_shared_secret], format: base64 }
  - { name: gitlab-kas-private-api, keys: [kas_private_api_secret], format: base64 }
  - { name: gitlab-incoming-email-auth-token, keys: [authToken], format: base64 }
  - { name: gitlab-service-desk-email-auth-token, keys: [authToken], format: base64 }
  - { name: gitlab-gitlab-workhorse-secret, keys: [shared_secret], format: base64 }
  - { name: gitlab-kas-websocket-token, keys: [kas_websocket_token_secret], format: base64Bytes, length: 72 }
  - name: gitlab-registry-database-password
    keys: [password]
    <<: &lowerCase { format: base64, length: 128, alphabet: abcdefghijklmnopqrstuvwxyz0123456789 }
  - { name: gitlab-registry-httpsecret, keys: [secret], <<: *lowerCase }

  # Keys of encrypted data, which must never change
  - name: gitlab-kas-autoflow-temporal-workflow-data-encryption-secret
    keys: [kas_autoflow_temporal_workflow_data_encryption]
    format: bytes
    rotate: false
  - { name: gitlab-openbao-unseal, keys: [key], format: bytes, rotate: false }
  - name: gitlab-rails-secret
    rotate: false
    keys:
      - { name: secret, format: hex, length: 128, hidden: true }
      - { name: otp, format: hex, length: 128, hidden: true }
      - { name: db, format: hex, length: 128, hidden: true }
      - { name: settings, format: hex, length: 128, hidden: true }
      - { name: oidc, format: privateKey, algorithm: rsa, bits: 2048, hidden: true }
      - { name: primary, hidden: true }
      - { name: deterministic, hidden: true }
      - { name: salt, hidden: true }
    templates:
      - name: secrets.yml
        yaml:
          production:
            secret_key_base: "{{secret}}"
            otp_key_base: "{{otp}}"
            db_key_base: "{{db}}"
            encrypted_settings_key_base: "{{settings}}"
            openid_connect_signing_key: "{{oidc}}"
            active_record_encryption_primary_key: ["{{primary}}"]
            active_record_encryption_deterministic_key: ["{{deterministic}}"]
            active_record_encryption_key_derivation_salt: "{{salt}}"

  - name: gitlab-registry-notification
    keys: [{ name: token, hidden: true }]
    templates: [{ name: secret, json: ["{{token}}"] }]

  # Key pairs and certificates
  - name: gitlab-gitlab-shell-host-keys
    format: ssh
    rotate: false
    keys:
      - { name: ssh_host_rsa_key, algorithm: rsa }
      - { name: ssh_host_ecdsa_key, algorithm: ecdsa }
      - { name: ssh_host_ed25519_key, algorithm: ed25519 }
  - name: gitlab-registry-secret
    keys: [registry-auth]
    format: certificate
    commonName: gitlab-issuer
    <<: &longLived { algorithm: rsa, bits: 4096, validity: 3650d }
  - name: gitlab-wildcard-tls-ca
    keys: [{ name: ca, format: certificate, isCa: true, hidden: true, <<: *longLived }]
    templates: [{ name: cfssl_ca, text: "{{ca.crt}}" }]
  - name: gitlab-wildcard-tls
    type: kubernetes.io/tls
    issuer: gitlab-wildcard-tls-ca
    dnsNames: [acme.example, "*.acme.example"]
    <<: *longLived
  - name: gitlab-wildcard-tls-chain
    static:
      gitlab.acme.example.crt: ${secret:gitlab-wildcard-tls/ca.crt}${secret:gitlab-wildcard-tls/tls.crt}
