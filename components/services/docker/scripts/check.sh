#!/bin/bash
# Waits until the container is healthy: it answers HTTP or, as a worker, keeps running.
#
# Inputs, from app.env: CONTAINER, UNIT. From health.env:
#   HEALTH_URL                            empty for a worker
#   HEALTH_HOST, HEALTH_SCHEME            what visitors ask for
#   HEALTH_STATUS_BELOW, HEALTH_TIMEOUT   what counts as healthy
# From the environment: RELEASE, whose release.env has MIN_HEALTHY_SECONDS, and HEALTH_LIMIT, which shortens the wait.
source "${BASH_SOURCE%/*}/slot-lib.sh"
# shellcheck source=/dev/null
source "$FILES$SLOT_SETTINGS/app.env"
# shellcheck source=/dev/null
source "$FILES$SLOT_SETTINGS/health.env"

running_since() {
  docker container inspect --format '{{if .State.Running}}{{.State.StartedAt}}{{end}}' "$CONTAINER" 2>/dev/null
}

# ask PATH: sets `status`, `location` and `cookie`. The headers are those that the proxy gives a visitor's request.
ask() {
  local answer
  answer=$(curl --silent --globoff --noproxy '*' --max-time 5 --output /dev/null \
    --write-out '%{http_code}\n%header{location}\n%header{set-cookie}' --header "Host: $HEALTH_HOST" \
    --header "X-Forwarded-Host: $HEALTH_HOST" --header "X-Forwarded-Proto: $HEALTH_SCHEME" \
    --header "X-Forwarded-For: 127.0.0.1" "$ORIGIN$1") || { reason="$ORIGIN$1 gave no answer"; return 1; }
  { read -r status && read -r location && read -r cookie; } <<<"$answer"$'\n\n'
  reason="$ORIGIN$1 answered with status $status"
}

# A redirect within the site is followed as a visitor would, and must end in no server error and no loop.
answers() {
  local status location cookie path=${HEALTH_URL#"$ORIGIN"} below=$HEALTH_STATUS_BELOW hop
  # Docker accepts connections before the container's network is up, and such a one stalls for a second.
  [[ $(running_since) ]] || { reason="the container is not running"; return 1; }
  for ((hop = 0; hop < 5; hop++)); do
    ask "$path" && ((status < below)) || return 1
    location=${location#"$HEALTH_SCHEME://$HEALTH_HOST"}
    # With a cookie, the same path may have another answer.
    [[ $status == 3?? && ($location == / || $location == /[!/]*) && -z $cookie ]] || return 0
    path=$location below=500
  done
  reason="$HEALTH_URL redirects without end. An app that insists on HTTPS must trust the header X-Forwarded-Proto"
  return 1
}

keeps_running() {
  local started
  reason="the container did not keep running for $MIN_HEALTHY_SECONDS seconds"
  started=$(running_since)
  [[ $started ]] && (($(date +%s) - $(date --date "$started" +%s) >= MIN_HEALTHY_SECONDS))
}

# How the container has ended by itself, if it has during this check.
last_exit() {
  local said status
  said=$(journalctl --quiet --since "-$((SECONDS + 1))s" --lines 20 --output cat "UNIT=$UNIT" 2>/dev/null) || true
  [[ $said == *'Scheduled restart'* ]] || return 0
  status=$(sed --quiet 's/.*Main process exited.*, //p' <<<"$said" | tail --lines 1)
  echo "The container keeps exiting${status:+, with $status}. "
}

timeout=${HEALTH_LIMIT:-$HEALTH_TIMEOUT}
if [[ $HEALTH_URL =~ ^http://[^/]+ ]]; then
  ORIGIN=${BASH_REMATCH[0]} probe=answers limit=$timeout
else
  # shellcheck source=/dev/null
  source "$RELEASE/release.env"
  probe=keeps_running limit=$((timeout + MIN_HEALTHY_SECONDS))
fi

# Most containers answer at once, so the pauses start short.
pauses=(0.05 0.05 0.1 0.1 0.2)
until "$probe"; do
  ((SECONDS < limit)) || fail "$(last_exit)The health check failed after $timeout seconds: $reason."
  sleep "${pauses[0]:-0.5}"
  pauses=("${pauses[@]:1}")
done
