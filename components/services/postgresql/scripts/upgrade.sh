#!/bin/bash
# A major upgrade. Until its release has passed, the old cluster is the real one, and the new one a read-only copy.
#
#   16/                       before
#   16/ and 17/croft-pending  converted; a rollback serves from 16/, and the next release discards 17/
#   replaced-16/ and 17/      the release has passed; Croft never starts the old cluster again
#
# Input, from the environment: PREVIOUS, the last good release
source "${BASH_SOURCE%/*}/clusters.sh"

READ_ONLY='default_transaction_read_only = on # until the upgrade has passed'
DRAFT=$CLUSTERS/unfinished

# The version of the last release that passed.
previous_major() (
  [[ $PREVIOUS ]] || exit 0
  # shellcheck source=/dev/null
  source "$PREVIOUS/files$SLOT_SETTINGS/postgresql.env"
  echo "$MAJOR"
)

# A server that pg_upgrade started must not outlive an upgrade that was cut short.
remove_draft() {
  local folder
  for folder in "$DRAFT/data" "$CLUSTERS"/[0-9]*; do
    if [[ -e $folder/postmaster.pid ]] && grep --quiet --no-messages --fixed-strings "$DRAFT/" "$folder/postmaster.opts"; then
      as_postgres "$(bin_of "$(<"$folder/PG_VERSION")")/pg_ctl" stop --pgdata "$folder" --mode fast &>/dev/null || true
    fi
  done
  rm -rf "$DRAFT"
}

# The old cluster may have taken writes since such a copy was made.
discard_stale_copies() {
  local mark copy
  remove_draft
  for mark in "$CLUSTERS"/[0-9]*/"$PENDING"; do
    copy=${mark%/*}
    [[ -e $mark && -d $CLUSTERS/$(<"$mark") && ${copy##*/} != "$(previous_major)" ]] || continue
    ! grep --quiet --fixed-strings "'$copy'" "$CONFIG/postgresql.conf" || systemctl stop "$UNIT"
    mv "$copy" "$DRAFT"
    rm -rf "$DRAFT"
  done
}

# The copy needs the size of the data less its WAL, and must leave a tenth of the volume.
require_room() {
  local needed room
  # Files come and go under a running server, which du complains of.
  needed=$(du --summarize --block-size 1 --exclude pg_wal "$1" 2>/dev/null | cut --fields 1) || true
  room=$(room_in "$CLUSTERS")
  ((room <= needed)) || return 0
  echo "The upgrade copies $(numfmt --to iec "$needed"), and the data volume has no room for that beside the old data."
  echo "    fix: raise dataSize by $(((needed - room >> 30) + 1)) or more"
  exit 1
}

upgrade() {
  local old=$CLUSTERS/$UPGRADE_FROM new_config=$FILES$CONFIG/postgresql.conf old_config
  old_config=$new_config
  [[ $(previous_major) != "$UPGRADE_FROM" ]] || old_config=$PREVIOUS/files$CONFIG/postgresql.conf
  require_room "$old"
  # A rebuilt server may have given the user another id.
  [[ $(stat --format %U:%G "$CLUSTERS") == postgres:postgres ]] || chown --recursive postgres:postgres "$CLUSTERS"
  # No backup or restore may run meanwhile.
  lock_backups

  trap 'remove_draft; echo "PostgreSQL $UPGRADE_FROM was not upgraded, and has all its data."' EXIT
  begin_conversion "$old" "$old_config" "$new_config" "$DRAFT"
  if systemctl is-active --quiet "$UNIT"; then
    # Most reasons for a failure show while the old server still serves.
    run_pg_upgrade "$old" "$DRAFT" --check --old-port "$PORT"
    trap 'remove_draft; systemctl start "$UNIT" && echo "PostgreSQL $UPGRADE_FROM is serving again, with all its data."' EXIT
  fi
  systemctl stop "$UNIT"
  convert_cluster "$old" "$DRAFT"
  echo "$READ_ONLY" >>"$DRAFT/data/postgresql.auto.conf"
  as_postgres tee "$DRAFT/data/$PENDING" <<<"$UPGRADE_FROM" >/dev/null
  sync --file-system "$DRAFT"
  mv --no-target-directory "$DRAFT/data" "$CLUSTERS/$MAJOR"
  sync "$CLUSTERS"
  trap - EXIT
  rm -rf "$DRAFT"
}

# Makes a copy the real cluster. It can be run again.
settle() {
  local data=$CLUSTERS/$MAJOR from
  from=$(<"$data/$PENDING")
  if [[ -d $CLUSTERS/$from ]]; then
    rm -rf "$CLUSTERS/replaced-$from"
    mv --no-target-directory "$CLUSTERS/$from" "$CLUSTERS/replaced-$from"
    sync "$CLUSTERS"
  fi
  sed --in-place "/^$READ_ONLY\$/d" "$data/postgresql.auto.conf"
  systemctl reload "$UNIT"
  # What is known of the old cluster's backups does not count for this one, so it gets a full backup at once.
  rm -rf "$BACKUP_STATE"
  # The new server's archiver may be writing there.
  rm -rf "${SPOOL:?}"/* 2>/dev/null || true
  rm "$data/$PENDING"
  sync --file-system "$data"
  echo "notice: PostgreSQL $from was upgraded to $MAJOR. The old data stays in $CLUSTERS/replaced-$from until you remove upgradeFrom."
  # pg_upgrade leaves the planner with no statistics.
  PGOPTIONS='-c default_transaction_read_only=off -c statement_timeout=0' as_postgres "$(bin_of "$MAJOR")/vacuumdb" \
    --host "$SOCKETS" --all --analyze-only --quiet || echo "notice: ANALYZE failed, so queries may be slow until you run it."
}
