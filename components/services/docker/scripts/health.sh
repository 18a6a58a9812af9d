#!/bin/bash
# Whether a container is healthy: it answers HTTP and takes connections at its TCP ports or, with none, keeps running.
#
# Inputs, from health.env:
#   HEALTH_PATH, HEALTH_HOST, HEALTH_SCHEME   what visitors ask for
#   HEALTH_STATUS_BELOW, HEALTH_TIMEOUT       what counts as healthy
# From app.env: UNIT, and CONTAINER_PORT, that of its site if it has one. From release.env: MIN_HEALTHY_SECONDS.
# From the environment: HEALTH_LIMIT, which shortens the wait.
source "${BASH_SOURCE%/*}/gate.sh"
# shellcheck source=/dev/null
source "$FILES$SLOT_SETTINGS/health.env"

MIN_HEALTHY_SECONDS=$(listed "$OWN_RELEASE" MIN_HEALTHY_SECONDS)
# These say that the container has been healthy since it started, and that it is being restarted because it hangs.
# shellcheck disable=SC2034 # The scripts that include this read them.
PASSED_MARK=/run/$UNIT.passed HUNG_MARK=/run/$UNIT.hung

note_pass() { : >"$PASSED_MARK"; }

# ask ADDRESS PATH: sets `status`, `location` and `cookie`. The headers are those that the proxy gives a visitor's request.
ask() {
  local answer
  answer=$(curl --silent --globoff --noproxy '*' --connect-timeout 1 --max-time 5 --output /dev/null \
    --write-out '%{http_code}\n%header{location}\n%header{set-cookie}' --header "Host: $HEALTH_HOST" \
    --header "X-Forwarded-Host: $HEALTH_HOST" --header "X-Forwarded-Proto: $HEALTH_SCHEME" \
    --header "X-Forwarded-For: 127.0.0.1" "http://$1:$CONTAINER_PORT$2") ||
    { reason="$2 gave no answer on port $CONTAINER_PORT"; return 1; }
  { read -r status && read -r location && read -r cookie; } <<<"$answer"$'\n\n'
  reason="$2 answered with status $status"
}

# A redirect within the site is followed as a visitor would, and must end in no server error and no loop.
answers() {
  local status location cookie path=$HEALTH_PATH below=$HEALTH_STATUS_BELOW hop
  for ((hop = 0; hop < 5; hop++)); do
    ask "$1" "$path" && ((status < below)) || return 1
    location=${location#"$HEALTH_SCHEME://$HEALTH_HOST"}
    # With a cookie, the same path may have another answer.
    [[ $status == 3?? && ($location == / || $location == /[!/]*) && -z $cookie ]] || return 0
    path=$location below=500
  done
  reason="$HEALTH_PATH redirects in a loop. An app that insists on HTTPS must trust the header X-Forwarded-Proto"
  return 1
}

keeps_running() {
  local started
  reason="the container did not keep running for $MIN_HEALTHY_SECONDS seconds"
  started=$(inspect "$1" '.State | select(.Running).StartedAt')
  [[ $started ]] && ((EPOCHSECONDS - $(date --date "$started" +%s) >= MIN_HEALTHY_SECONDS))
}

listens() {
  local port
  for port in "${TCP_PORTS[@]}"; do
    [[ $port != "$CONTAINER_PORT" ]] || continue
    reason="port $port does not accept connections"
    # shellcheck disable=SC2016 # The arguments are the inner shell's.
    timeout 2 bash -c ': <>"/dev/tcp/$0/$1"' "$1" "$port" 2>/dev/null || return 1
  done
}

# is_healthy CONTAINER [ADDRESS]
is_healthy() {
  local address
  ((${#TCP_PORTS[@]})) || { keeps_running "$1"; return; }
  address=${2:-$(address_of "$1")}
  [[ $address ]] || { reason="the container is not running"; return 1; }
  { [[ -z $CONTAINER_PORT ]] || answers "$address"; } && listens "$address"
}

# await_health EXIT_STATUS PROBE...: tries until the probe passes, or else sets `reason`. It gives up at once when the
# function EXIT_STATUS prints one.
await_health() {
  local timeout=${HEALTH_LIMIT:-$HEALTH_TIMEOUT} deadline exited
  # Most containers answer at once, so the pauses start short.
  local pauses=(0.05 0.05 0.1 0.1)
  deadline=$((SECONDS + timeout))
  ((${#TCP_PORTS[@]})) || deadline=$((deadline + MIN_HEALTHY_SECONDS))
  until "${@:2}"; do
    exited=$("$1")
    [[ -z $exited ]] || { reason="The container exited with status $exited before it was healthy." && return 1; }
    ((SECONDS < deadline)) || { reason="The health check failed after $timeout seconds: $reason." && return 1; }
    sleep "${pauses[0]:-0.25}"
    pauses=("${pauses[@]:1}")
  done
}
