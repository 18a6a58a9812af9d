#!/bin/bash
# Waits until Garage answers, and then for Caddy's certificate, which those who use the store's connection need.
#
# Inputs, from garage.env: ADMIN_PORT, DOMAIN. From the environment: HEALTH_LIMIT, which is set outside a release.
source "${BASH_SOURCE%/*}/slot-lib.sh"
# shellcheck source=/dev/null
source "$FILES$SLOT_SETTINGS/garage.env"

WAIT_SECONDS=${HEALTH_LIMIT:-60}

# Any status will do: Garage calls itself unhealthy until Croft has given it a layout.
await() { within "$WAIT_SECONDS" curl --silent --noproxy '*' --max-time 5 --output /dev/null "$@"; }

await "http://127.0.0.1:$ADMIN_PORT/health" || fail "Garage gave no answer in $WAIT_SECONDS seconds."
# Linked services need no certificate, so the release stands without one. Caddy keeps asking.
[[ ${HEALTH_LIMIT:-} ]] || await --insecure --resolve "$DOMAIN:443:127.0.0.1" "https://$DOMAIN/" || true
