#!/bin/bash
# The commands of the container's unit. The unit outlives a reload, which replaces the container, and ends when the one
# that serves does.
#
# Inputs: the name of a function below and, from systemd, MAINPID
source "${BASH_SOURCE%/*}/handover.sh"

# A release that was cut short has left files in place that passed no check.
if [[ -z $FILES && $(proven_files) && $(release_at current) != "$(release_at good)" ]] && ! is_releasing; then
  exec bash "$(proven_files)$SLOT_SCRIPTS/app.sh" "$@"
fi

# While a handover has its turn, it alone decides which container serves.
take_turn() {
  exec 7>"/run/$UNIT.lock"
  flock 7
}

end_turn() { exec 7>&-; }

serving_id() { inspect "$CONTAINER" .Id; }

# One that stays unhealthy gets requests in the end, as there is no other, and it may be able to answer some.
await_start() { ((${#TCP_PORTS[@]} == 0)) || ! await_health exit_status is_healthy "$1" || note_pass; }

prepare() {
  is_holding || hold_requests
  rm --force "$PASSED_MARK" "$HUNG_MARK"
  remove_container "$NEXT"
  bash "$FILES$SLOT_SCRIPTS/create-container.sh"
}

# end_with CONTAINER STATUS: the next start removes the container, so its cause is noted for `croft status`.
end_with() {
  memory_note "$1" >"/run/$UNIT.cause" || true
  if [[ -s /run/$UNIT.cause ]]; then
    log "The container exited with status $(ending_of "$1")."
    touch "$KILLED_MARK" || true
  fi
  exit "$2"
}

run() {
  local id status
  take_turn
  id=$(serving_id)
  is_running "$id" || launch "$id"
  end_turn
  [[ -z ${attached:-} ]] || await_start "$id"
  take_turn
  [[ -z ${attached:-} ]] || open_gate "$id" || true
  while true; do
    end_turn
    status=$(docker wait "$id" 2>/dev/null) || status=1
    take_turn
    # A handover was killed after it had stopped the old container.
    ! leads_to "$NEXT" || retire_old
    is_running "$CONTAINER" || end_with "$id" "$status"
    id=$(serving_id)
  done
}

# For a handover that has stopped the old container, and has failed.
revive() {
  prepare
  launch "$CONTAINER"
  await_start "$CONTAINER"
  open_gate "$CONTAINER"
}

# The job that has asked for it reads the report. Without one, it restarts the unit.
reload() {
  local report=/run/$UNIT.report
  take_turn
  kill -0 "$MAINPID"
  install -m 600 /dev/null "$report"
  attempt hand_over &>"$report"
  grep --invert-match '^fact' "$report" || true
  exit "$status"
}

stop() {
  local name
  is_holding || hold_requests || true
  for name in "$CONTAINER" "$NEXT"; do
    [[ -e $HUNG_MARK ]] || within "$DRAIN_SECONDS" is_idle "$name" || true
    stop_container "$name" || true
    remove_container "$name"
  done
}

exec 3>&1
"$1"
