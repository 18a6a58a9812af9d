#!/bin/bash
# Waits until the service's container is healthy, and gets the requests.
#
# Inputs, from app.env: CONTAINER, UNIT
source "${BASH_SOURCE%/*}/health.sh"

serves() {
  local address
  has_gate || { is_healthy "$CONTAINER"; return; }
  address=$(address_of "$CONTAINER")
  if leads_to "$CONTAINER" "$address"; then
    is_healthy "$CONTAINER" "$address"
  elif leads_to "$CONTAINER-next"; then
    is_healthy "$CONTAINER-next"
  else
    ! is_healthy "$CONTAINER" || reason="the container is healthy, but gets no requests. Run \`croft restart\`"
    return 1
  fi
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
note_pass
