#!/bin/bash
# Restores. A backup is always fetched into scratch space, and gets the data's place only once it is whole.
#
# Inputs, from the environment: DEPLOYED_BEFORE, in a release, and CROFT_BACKS_UP, where the croft command takes the next backup
source "${BASH_SOURCE%/*}/choose.sh"
source "${BASH_SOURCE%/*}/take.sh"

OWN=${SLOT_READY%/*}

# Makes $SCRATCH in a folder. What an interrupted run has left there goes.
make_scratch() {
  install -d -m 711 "$1"
  SCRATCH=$1/croft-scratch
  rm -rf "$SCRATCH"
  install -d -m 711 "$SCRATCH"
  trap 'rm -rf "$WORK" "$SCRATCH"' EXIT
}

# Gives a volume that has no data that of a backup.
fill() {
  make_scratch "$OWN"
  fetch_newest
  sync --file-system "$SCRATCH"
  mkdir -p "${DATA%/*}"
  # This fails unless the place is free or an empty folder.
  mv --no-target-directory "$SCRATCH/data" "$DATA"
  sync "${DATA%/*}"
}

begin_anew() {
  swapped
  rm -rf "$BACKUP_STATE"
}

# A move has brought the data, which is newer than any backup, even where it is an empty folder.
after_move() {
  UNCHANGED="The service was not started."
  lock_backups
  find_backups
  begin_anew
  [[ ! -s $WORK/readable ]] || moved_in >/dev/null
  rm "$OWN/moved"
}

first_start() {
  UNCHANGED="The service was not started, as it would have no data."
  mountpoint --quiet "$DATA_VOLUME" || fail "The data volume is not mounted."
  if [[ -e $OWN/moved && ! -e $SLOT_READY ]]; then
    after_move
    return
  fi
  is_new || return 0
  # A release that fails is removed, and this host may have no other.
  rm -rf "$RESCUE"
  cp --archive "$FILES" "$RESCUE"
  lock_backups
  find_backups
  if [[ -s $WORK/backups ]]; then
    fill
    echo "notice: The data volume was empty, so the backup of $(iso "$time") was restored from $source."
  elif [[ ${DEPLOYED_BEFORE:-} ]]; then
    echo "notice: The data volume is empty and there is no backup, so the service starts with no data."
  fi
  begin_anew
  [[ ! -s $WORK/backups ]] || remember data restored "$(du --summarize --block-size 1M "$DATA" | cut --fields 1)"
}

start_service() {
  systemctl start "$UNIT"
  run_hooks "$(release_at current)" CHECK >&2
  systemctl is-active --quiet "$UNIT" || fail "$UNIT is not running."
}

# Swaps the data and the folder in one step, so that a crash leaves one or the other whole.
exchange() {
  systemctl stop "$UNIT" "$SLOT-run-*.service"
  mv --exchange --no-target-directory "$1" "$DATA"
  [[ -z $IN_PARTS ]] || find "$1" -mindepth 1 -maxdepth 1 -exec mv --update=none --target-directory "$DATA" {} +
  sync --file-system "$DATA"
  swapped
}

replace() {
  local aside=$OWN/replaced-$EPOCHSECONDS failure undo unsaved=''
  make_scratch "$OWN"
  pick 1
  (($(room_in "$OWN") > bytes)) ||
    fail "The data volume has no room for $(numfmt --to iec "$bytes") next to the current data. Raise dataSize first."
  before_restore "$source" || true
  fetch_newest
  capture save_present
  ((status == 0)) || unsaved=$reason
  sync --file-system "$SCRATCH"

  install -d -m 700 "$aside"
  mv "$SCRATCH/data" "$aside/data"
  mkdir -p "$DATA"
  exchange "$aside/data"
  undo=$(undo_time)
  capture start_service
  if ((status != 0)); then
    failure="The service is not healthy with the restored data: $reason"
    exchange "$aside/data"
    capture put_back
    ((status != 0)) || capture start_service
    ((status == 0)) || fail "$failure"$'\n'"Its earlier data is back, but does not work either. The restored data is in $aside."
    rm -rf "$aside"
    fail "$failure"$'\n'"Its earlier data is back in place, and it is serving again."
  fi
  [[ -z $undo ]] || echo "notice: To undo this restore, restore to $undo."
  if [[ $unsaved ]]; then
    echo "notice: The replaced data stays in $aside until you delete it, as it has no backup. $unsaved"
  else
    rm -rf "$aside"
  fi
}

restore() {
  UNCHANGED="Nothing was changed."
  mountpoint --quiet "$DATA_VOLUME" || fail "The data volume is not mounted. Run \`pulumi up --refresh\`."
  [[ -z $TARGET ]] || ((${TARGET%.*} <= EPOCHSECONDS)) || fail "That time is in the future."
  lock_backups
  # The server's own checks leave the service alone meanwhile.
  exec 5>"$RESTORE_LOCK"
  flock 5
  find_backups
  [[ -s $WORK/backups ]] || fail "There is no backup${TARGET:+ from before that time}. $UNCHANGED"
  if is_new; then
    fill
    begin_anew
    touch "$SLOT_READY"
    fact restored "$source" "$(iso "$time")" "$id"
    fact waiting "The service starts at the next pulumi up."
    return
  fi
  [[ -e $SLOT_READY && -e $SLOT_STATE/current ]] || fail "The data volume has data, but no release uses it yet. Run \`pulumi up\` first."
  replace
  fact restored "$source" "$(iso "$time")" "$id"

  # Without a new backup, the next new host would get the data that was just replaced. With no record of one, the timer
  # takes it, whatever becomes of this run.
  rm -rf "$BACKUP_STATE"
  # The croft command first sets the current passwords again.
  [[ -z ${CROFT_BACKS_UP:-} ]] || return 0
  exec 5>&- 9>&-
  bash "$0" now --full >/dev/null || fail "The data was restored, but not backed up since."
}
