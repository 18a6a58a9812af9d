#!/bin/bash
# Waits until the proxy has a certificate for each name.
#
# Inputs, from job.env: DOMAINS
source job-lib.sh

# The first handshake for a name makes the proxy order its certificate, and none succeeds until it has one.
has_all() {
  local domain
  missing=()
  for domain in "${DOMAINS[@]}"; do
    timeout 5 openssl s_client -connect 127.0.0.1:443 -servername "$domain" </dev/null &>/dev/null || missing+=("$domain")
  done
  ((${#missing[@]} == 0))
}

within 90 has_all || fail "There is no certificate for ${missing[*]} yet. Caddy tries again when a visitor asks for it; \`croft logs\` shows why it fails."
