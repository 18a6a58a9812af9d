#!/bin/bash
# Waits until the container is healthy: it answers HTTP or, as a worker, keeps running.
set -euo pipefail
# shellcheck source=/dev/null
source "$RELEASE/files/etc/croft/app.env"
# shellcheck source=/dev/null
source "$RELEASE/files/etc/croft/health.env"

WORKER_SECONDS=10

answers() {
  local status
  status=$(curl --silent --globoff --noproxy '*' --max-time 5 --output /dev/null --write-out '%{http_code}' \
    --header "Host: $HEALTH_HOST" "$HEALTH_URL") || { reason="$HEALTH_URL gave no answer"; return 1; }
  reason="$HEALTH_URL answered with status $status"
  ((status < HEALTH_STATUS_BELOW))
}

keeps_running() {
  local started
  reason="the container did not keep running for $WORKER_SECONDS seconds"
  started=$(docker container inspect --format '{{if .State.Running}}{{.State.StartedAt}}{{end}}' "$CONTAINER" 2>/dev/null)
  [[ $started ]] && (($(date +%s) - $(date --date "$started" +%s) >= WORKER_SECONDS))
}

probe=answers limit=$HEALTH_TIMEOUT
[[ $HEALTH_URL ]] || probe=keeps_running limit=$((HEALTH_TIMEOUT + WORKER_SECONDS))

until "$probe"; do
  if ((SECONDS >= limit)); then
    echo "The health check failed after $HEALTH_TIMEOUT seconds: $reason."
    exit 1
  fi
  sleep 0.5
done
