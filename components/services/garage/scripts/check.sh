#!/bin/bash
# Waits until Garage answers, and then for Caddy's certificate, which those who use the store's connection need.
set -euo pipefail
# shellcheck source=/dev/null
source "$RELEASE/files/etc/croft/garage.env"

WAIT_SECONDS=60

# Any status will do: Garage calls itself unhealthy until Croft has given it a layout.
await() {
  local deadline=$((SECONDS + WAIT_SECONDS))
  until curl --silent --noproxy '*' --max-time 5 --output /dev/null "$@"; do
    ((SECONDS < deadline)) || return 1
    sleep 0.5
  done
}

await "http://127.0.0.1:$ADMIN_PORT/health" || { echo "Garage gave no answer in $WAIT_SECONDS seconds."; exit 1; }
# Linked services need no certificate, so the release stands without one. Caddy keeps asking.
await --insecure --resolve "$DOMAIN:443:127.0.0.1" "https://$DOMAIN/" || true
