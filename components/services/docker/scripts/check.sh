#!/bin/bash
# Waits until the service's container is healthy, and gets the requests.
#
# Inputs, from app.env: CONTAINER, UNIT
source "${BASH_SOURCE%/*}/health.sh"

serves() {
  local serving=$CONTAINER
  ! leads_to "$CONTAINER-next" || serving=$CONTAINER-next
  is_healthy "$serving" || return 1
  reason="the container is healthy, but gets no requests. Run \`croft restart\`"
  ! has_gate || leads_to "$serving"
}

# A release fails at the first exit. After a boot, an app may well exit until its database is up.
first_exit() {
  is_releasing && [[ $(systemctl show --value --property SubState "$UNIT") == auto-restart ]] || return 0
  echo "$(systemctl show --value --property ExecMainStatus "$UNIT")$(cause_of_end "$UNIT")"
}

# How the container has ended by itself, if it has during this check.
last_exit() {
  local said status
  said=$(journalctl --quiet --since "-$((SECONDS + 1))s" --lines 20 --output cat "UNIT=$UNIT" 2>/dev/null) || true
  [[ $said == *'Scheduled restart'* ]] || return 0
  status=$(sed --quiet 's/.*Main process exited.*, //p' <<<"$said" | tail --lines 1)
  echo "The container keeps exiting${status:+, with $status}$(cause_of_end "$UNIT"). "
}

await_health first_exit serves || fail "$(last_exit)$reason"
