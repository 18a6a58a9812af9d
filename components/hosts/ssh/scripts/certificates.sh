#!/bin/bash
# Waits until the proxy has a certificate for each name.
# shellcheck source=/dev/null
source lib.sh

# Whoever issued it, the proxy ends the handshake for a name that it has no certificate for.
complete_within() {
  local domain deadline=$((SECONDS + $1))
  while true; do
    missing=()
    for domain in "${DOMAINS[@]}"; do
      timeout 5 openssl s_client -connect 127.0.0.1:443 -servername "$domain" </dev/null &>/dev/null ||
        missing+=("$domain")
    done
    ((${#missing[@]})) || return 0
    ((SECONDS < deadline)) || return 1
    sleep 1
  done
}

complete_within 3 && exit 0
# Its first try came before the names were in DNS, and it would wait a minute or more for the next.
systemctl restart "$PROXY_UNIT"
complete_within 90 || fail "There is no certificate for ${missing[*]} yet. Caddy keeps trying; \`croft logs\` shows why it fails."
