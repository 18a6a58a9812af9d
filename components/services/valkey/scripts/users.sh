#!/bin/bash
# Changes or compares the users of one link. Valkey ends the connections of a user that is gone, and keeps the others.
#
# Inputs, from job.env:
#   ACTIONS       functions below
#   CONSUMER      the service that has the link
#   LOGIN, HASH   its present user, and the SHA-256 of its password
source job-lib.sh
[[ -f $SLOT_SETTINGS/valkey.env ]] || [[ ${ACTIONS[*]} != revoke* ]] || exit 0
source ./valkey.sh

others() { find "$USERS" -name "$CONSUMER.*" ! -name "$LOGIN" "$@" 2>/dev/null || true; }

has_user() { [[ $(cat "$USERS/$LOGIN") == "$HASH" ]]; }
has_no_others() { [[ -z $(others) ]]; }

add() { echo "$HASH" | put /dev/stdin "$USERS/$LOGIN" 600; }
revoke_others() { others -delete; }
revoke() { rm --force "$USERS/$LOGIN"; }

for action in "${ACTIONS[@]}"; do "$action"; done
[[ ${ACTIONS[*]} != has_* ]] || exit 0
sync --file-system "$SLOT_STATE"

# One that is stopped reads them at its next start.
is_stopped_or_told() { [[ $(systemctl is-active "$VALKEY_UNIT") == inactive ]] || { write_users && valkey acl load; }; }
within 600 is_stopped_or_told &>load.log || fail "Valkey cannot load its users: $(tail --lines 1 load.log)"
