#!/bin/bash
# The engine for Valkey. Its data is a snapshot and a log that only grows, so a copy is whole unless Valkey compacts the
# two meanwhile. That is put off, and the service never pauses.
#
# Inputs: those of restic.sh
# shellcheck source=../../backup/scripts/restic.sh
source "${BASH_SOURCE%/*}/restic.sh"
source "${BASH_SOURCE%/*}/../valkey.sh"

# shellcheck disable=SC2034 # restic.sh limits the copy by this.
MAX_PAUSE=3600
COMPACT_AT=auto-aof-rewrite-percentage

state_of_service() { cat "$DATA"/appendonlydir/*.manifest; }

is_compact() { [[ $(info persistence aof_rewrite_in_progress) == 0 ]]; }

hold() {
  local usual
  if systemctl is-active --quiet "$UNIT"; then
    release
    usual=$(valkey config get "$COMPACT_AT" | tail --lines 1)
    # This sets it back even if the backup is killed.
    systemd-run --quiet --collect --unit "$RESUME" --on-active "$((MAX_PAUSE + 5))" \
      "/usr/local/sbin/$SLOT-valkey-cli" config set "$COMPACT_AT" "$usual"
    valkey config set "$COMPACT_AT" 0
    within 600 is_compact || fail "Valkey has been compacting its data for ten minutes."
  fi
  note_held
}

release() {
  systemctl start "$RESUME.service" 2>/dev/null || true
  systemctl stop "$RESUME.timer" 2>/dev/null || true
}

# The log may end in half a command, which Valkey drops as it does after a crash.
examine() {
  local file
  tool "$1" check --quiet
  while read -r _ file _; do
    [[ -f $2/appendonlydir/$file ]] || fail "The backup lacks $file."
    [[ $file != *.rdb ]] || valkey-check-rdb "$2/appendonlydir/$file" || fail "Valkey cannot read $file."
  done <"$2/appendonlydir/appendonly.aof.manifest"
}
