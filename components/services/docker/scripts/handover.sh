#!/bin/bash
# Puts a new container in the place of the one that serves. If the new one is not healthy, the old one serves on.
#
# Inputs, from app.env: CONTAINER, UNIT. From handover.env:
#   OVERLAP         set where both may run at once
#   DRAIN_SECONDS   how long the old one's requests and websockets get
source "${BASH_SOURCE%/*}/health.sh"

NEXT=$CONTAINER-next

# launch CONTAINER: its output goes to descriptor 3, for as long as the process in `attached` runs.
launch() {
  docker start --attach "$1" >&3 2>&3 7>&- &
  attached=$! launched=$1
  until is_running "$1" || [[ $(exit_status) ]]; do sleep 0.02; done
}

# That of the container that was launched last, once it has ended or has failed to start.
exit_status() { kill -0 "$attached" 2>/dev/null || ending_of "$launched"; }

# The files of the last release that has passed, if its unit is like this one.
proven_files() { [[ ! -f $SLOT_STATE/good/files$SLOT_SCRIPTS/app.sh ]] || echo "$(release_at good)/files"; }

is_idle() { [[ -z $(requests_of "$1") ]]; }

# has_finished CONTAINER REQUESTS
has_finished() { ! grep --quiet --line-regexp --fixed-strings "${2:-none}" <<<"$(requests_of "$1")"; }

# has_only CONTAINER REQUESTS
has_only() { ! requests_of "$1" | grep --invert-match --line-regexp --fixed-strings "${2:-none}" >/dev/null; }

is_drained_or_needed() { is_idle "$CONTAINER" || ! is_running "$NEXT"; }

report_cut() {
  is_idle "$CONTAINER" ||
    echo "notice: The old container still had requests or websockets after $DRAIN_SECONDS seconds, and they were closed. To wait longer, raise drainTimeout."
}

# For the journal alone.
log() { echo "croft: $*" >&3; }

stop_container() { ! is_running "$1" || docker stop "$1" >/dev/null; }

remove_container() { docker rm --force --volumes "$1" &>/dev/null || true; }

has_memory_for_two() {
  local used available
  is_running "$CONTAINER" || return 0
  used=$(control_group_of "$(inspect "$CONTAINER" .State.Pid)" | memory_of 2>/dev/null) || true
  available=$(meminfo MemAvailable)
  ((available < ${used:-0} * 5 / 4)) || return 0
  echo "notice: The server has too little memory for two containers: the old one uses $(numfmt --to iec "$used")," \
    "and $(numfmt --to iec "$available") is free. So the old one stops first, and requests wait for the new one."
  return 1
}

# It goes on serving while its present requests finish, so that one websocket does not keep all visitors waiting.
stop_first() {
  local present
  present=$(requests_of "$CONTAINER")
  log "Draining the old container, which stops first"
  within "$DRAIN_SECONDS" has_finished "$CONTAINER" "$present" || true
  log "Holding new requests"
  hold_requests
  within "$DRAIN_SECONDS" has_only "$CONTAINER" "$present" || true
  report_cut
  stop_container "$CONTAINER"
}

retire_old() {
  stop_container "$CONTAINER"
  remove_container "$CONTAINER"
  docker rename "$NEXT" "$CONTAINER"
}

# give_up CAUSE: the cause comes first, and then the new container's last lines.
give_up() {
  local entry
  echo "$1"
  stop_container "$NEXT" || true
  remove_container "$NEXT"
  if [[ ${attached:-} ]]; then
    wait "$attached" || true
    journalctl --sync
    journalctl --quiet --since "-$((SECONDS + 1))s" --lines 400 --all --output json --output-fields MESSAGE "_PID=$attached" |
      while read -r entry; do CROFT_FACTS=yes fact log "$UNIT" "$entry"; done
  fi
  is_running "$CONTAINER" || bash "$(proven_files)$SLOT_SCRIPTS/app.sh" revive >&3 2>&3 7>&-
  exit 1
}

# A release that is taken back asks for the container that still runs.
is_up_to_date() { is_releasing && is_running "$CONTAINER" && [[ $(inspect "$CONTAINER" .Config.Labels.croft) == "$(fingerprint)" ]]; }

hand_over() {
  local said way_back=
  # The last one may have been killed, after its switch or before.
  if leads_to "$NEXT"; then retire_old; else remove_container "$NEXT"; fi
  ! is_up_to_date || return 0

  if [[ -z $OVERLAP ]] || ! has_memory_for_two; then stop_first; fi
  said=$(bash "$FILES$SLOT_SCRIPTS/create-container.sh" "$NEXT" 2>&1) || give_up "$said"
  launch "$NEXT"
  await_health exit_status is_healthy "$NEXT" || give_up "$reason"

  ! grep --quiet --no-messages 'dnat to' "$GATE_RULES" || way_back=$(<"$GATE_RULES")
  open_gate "$NEXT" || ! is_running "$NEXT" || give_up "The requests could not be switched to the new container."
  note_pass
  log "The new container is healthy, and gets the requests"
  within "$DRAIN_SECONDS" is_drained_or_needed || true
  if ! is_running "$NEXT"; then
    if [[ $way_back ]]; then set_gate "$way_back"; else hold_requests; fi
    give_up "The container was healthy, but then exited with status $(ending_of "$NEXT"). The old one has taken over again."
  fi
  report_cut
  retire_old
}
