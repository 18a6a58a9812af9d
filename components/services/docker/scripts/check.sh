#!/bin/bash
# Waits until the container is healthy: it answers HTTP or, as a worker, keeps running.
set -euo pipefail
# shellcheck source=/dev/null
source "$RELEASE/files/etc/croft/app.env"
# shellcheck source=/dev/null
source "$RELEASE/files/etc/croft/health.env"
# shellcheck source=/dev/null
source "$RELEASE/release.env"

running_since() {
  docker container inspect --format '{{if .State.Running}}{{.State.StartedAt}}{{end}}' "$CONTAINER" 2>/dev/null
}

answers() {
  local status
  # Docker accepts connections before the container's network is up, and such a one stalls for a second.
  [[ $(running_since) ]] || { reason="the container is not running"; return 1; }
  status=$(curl --silent --globoff --noproxy '*' --max-time 5 --output /dev/null --write-out '%{http_code}' \
    --header "Host: $HEALTH_HOST" "$HEALTH_URL") || { reason="$HEALTH_URL gave no answer"; return 1; }
  reason="$HEALTH_URL answered with status $status"
  ((status < HEALTH_STATUS_BELOW))
}

keeps_running() {
  local started
  reason="the container did not keep running for $MIN_HEALTHY_SECONDS seconds"
  started=$(running_since)
  [[ $started ]] && (($(date +%s) - $(date --date "$started" +%s) >= MIN_HEALTHY_SECONDS))
}

probe=answers limit=$HEALTH_TIMEOUT
[[ $HEALTH_URL ]] || probe=keeps_running limit=$((HEALTH_TIMEOUT + MIN_HEALTHY_SECONDS))

# Most containers answer at once, so the pauses start short.
pauses=(0.05 0.05 0.1 0.1 0.2)
until "$probe"; do
  if ((SECONDS >= limit)); then
    echo "The health check failed after $HEALTH_TIMEOUT seconds: $reason."
    exit 1
  fi
  sleep "${pauses[0]:-0.5}"
  pauses=("${pauses[@]:1}")
done
