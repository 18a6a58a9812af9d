#!/bin/bash
# Waits until the proxy has a certificate for each name.
#
# Inputs, from job.env: DOMAINS, PROXY_UNIT
source job-lib.sh

# Whoever issued it, the proxy ends the handshake for a name that it has no certificate for.
has_all() {
  local domain
  missing=()
  for domain in "${DOMAINS[@]}"; do
    timeout 5 openssl s_client -connect 127.0.0.1:443 -servername "$domain" </dev/null &>/dev/null || missing+=("$domain")
  done
  ((${#missing[@]} == 0))
}

within 3 has_all && exit 0
# Its first try came before the names were in DNS, and it would wait a minute or more for the next.
in_turn base systemctl reload-or-restart "$PROXY_UNIT"
within 90 has_all || fail "There is no certificate for ${missing[*]} yet. Caddy keeps trying; \`croft logs\` shows why it fails."
