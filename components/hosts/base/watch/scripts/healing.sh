#!/bin/bash
# One slot's part in a round of checks, which restarts a service that has stopped answering.
source checks.sh

FAILURES=3
RETRY_SECONDS=5
# The pause after a restart doubles with each, until the service has been healthy for CALM_SECONDS.
FIRST_PAUSE=120 LONGEST_PAUSE=3600 CALM_SECONDS=600

is_held() { [[ -e $1 ]] && ! flock --shared --nonblock 3 3<"$1"; }

# Releases, restores, updates and a backup's pause all stop a service on purpose.
is_busy() {
  is_held "$SERVER_LOCK" || is_held "$SLOT_LOCK" || is_held "$RESTORE_LOCK" || [[ -e /run/systemd/transient/$SLOT-resume.timer ]]
}

keeps_failing() {
  local failures said
  for ((failures = 1; failures < FAILURES; failures++)); do
    sleep "$RETRY_SECONDS"
    if is_busy || passes_check 1; then return 1; fi
  done
}

# The release's hook has the last word. No job can begin while it runs.
restart() (
  ! is_busy && exec 8>"$SLOT_LOCK" && flock --nonblock 8 && run_hooks "$RELEASE" HEAL "$CHECK_SECONDS" >&2
)

# shellcheck disable=SC2154 # check_service sets unresponsive.
heal() {
  local record=$HEALED.$SLOT count=0 restarted=0 failed=0
  [[ ! -e $record ]] || read -r count restarted failed <"$record"
  ((EPOCHSECONDS - failed < CALM_SECONDS)) || count=0
  [[ $unresponsive && $(listed "$RELEASE" HEAL) ]] || return 0
  local pause=$((count ? FIRST_PAUSE << (count < 10 ? count - 1 : 9) : 0))
  if ((EPOCHSECONDS - restarted >= (pause < LONGEST_PAUSE ? pause : LONGEST_PAUSE))) && keeps_failing && restart; then
    count=$((count + 1)) restarted=$EPOCHSECONDS
    fact restarted
  fi
  echo "$count $restarted $EPOCHSECONDS" >"$record"
}

# Prints the slot's facts, which count for nothing if the last of them is `busy`.
watch_slot() {
  local down=()
  if is_busy; then fact busy && return; fi
  load_release || return 0
  check_service
  fact healthy "$((${#down[@]} == 0))"
  ((${#down[@]})) || return 0
  heal
  if is_busy; then fact busy; fi
}
