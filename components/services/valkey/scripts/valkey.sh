#!/bin/bash
# What Valkey's scripts share. Its users are no part of its data, so a restore brings no old password back.
#
#   $USERS/LOGIN        the SHA-256 of a link's password
#   $RUNTIME/password   that of the default user, for root alone. Each start makes a new one.
#
# Inputs, from valkey.env: VALKEY_UNIT, RUNTIME, and VALKEY_DATA, which is empty for a cache
source "${BASH_SOURCE%/*}/slot-lib.sh"
# shellcheck source=/dev/null
source "$FILES$SLOT_SETTINGS/valkey.env"

USERS=$SLOT_STATE/valkey-users
# All data, and nothing that changes the server or connects elsewhere. Queue libraries read the settings and the clients.
RIGHTS='~* &* +@all -@admin -migrate +config|get +client|list'

valkey() { REDISCLI_AUTH=$(<"$RUNTIME/password") valkey-cli -s "$RUNTIME/socket" -e "$@"; }

# info SECTION FIELD
info() { valkey info "$1" | tr --delete '\r' | sed --quiet "s/^$2://p"; }

write_users() {
  local file
  {
    # The log of writes is replayed with this user's rights.
    echo "user default on #$(sha256sum <"$RUNTIME/password" | cut --characters -64) ~* &* +@all"
    for file in "$USERS"/*; do
      [[ ! -f $file || $file == *.croft-new ]] || echo "user ${file##*/} on #$(<"$file") $RIGHTS"
    done
  } | put /dev/stdin "$RUNTIME/users.acl" 640:valkey
}
