#!/bin/bash
# Restores. A backup is always fetched into scratch space, and gets the data's place only once it is whole.
# shellcheck disable=SC2154 # `attempt` sets status and reason.

OWN=${READY%/*}

# choose ADVICE: sets `time`, `id`, `bytes` and `source` to those of the newest backup, or the newest before $TARGET.
# They are empty only where every repository could be read, and none has one.
choose() {
  local repository
  : >"$WORK/readable"
  : >"$WORK/backups"
  for repository in "${REPOSITORIES[@]}"; do
    attempt survey "$repository" >>"$WORK/backups"
    ((status == 0)) || fail "The backup repository $repository cannot be read: $reason"$'\n'"$1"
  done
  # Of two that are equally new, the local one is faster to fetch.
  read -r time id _ bytes source < <(
    awk -v target="$TARGET" 'target == "" || $1 <= target + 0' "$WORK/backups" | sort --stable -k1,1n -k5,5r | tail -1
  ) || true
}

# Bytes that can be used in a folder, and still leave a tenth of its file system.
room_in() { df --block-size 1 --output=avail,size "$1" | awk 'NR == 2 { printf "%d\n", $1 - $2 / 10 }'; }

# Makes $SCRATCH in a folder. What an interrupted run has left there goes.
make_scratch() {
  install -d -m 711 "$1"
  SCRATCH=$1/croft-scratch
  rm -rf "$SCRATCH"
  install -d -m 711 "$SCRATCH"
  trap 'rm -rf "$WORK" "$SCRATCH"' EXIT
}

fetch_chosen() {
  attempt fetch "$source" "$id" "$SCRATCH/data" >/dev/null
  ((status == 0)) || fail "The backup $id in $source cannot be restored: $reason"
}

first_start() {
  mountpoint --quiet "${OWN%/*}" || fail "The data volume is not mounted."
  is_new || return 0
  take_turn
  choose "The service was not started, as it would have no data. Mend the key or the connection, and run pulumi up again."
  if [[ $id ]]; then
    make_scratch "$OWN"
    fetch_chosen
    sync --file-system "$SCRATCH"
    mkdir -p "${DATA%/*}"
    # This fails unless the place is free or an empty folder.
    mv --no-target-directory "$SCRATCH/data" "$DATA"
    sync "${DATA%/*}"
    echo "notice: The data volume was empty, so the backup of $(iso "$time") was restored from $source."
  elif [[ ${DEPLOYED_BEFORE:-} ]]; then
    echo "notice: The data volume is empty and there is no backup, so the service starts with no data."
  fi
  swapped
  rm -rf "$STATE"
}

start_service() {
  local release
  release=$(readlink -e /var/lib/croft/current)
  systemctl start "$UNIT"
  [[ ! -f $release/files$CHECK ]] || RELEASE=$release PREVIOUS=$release bash "$release/files$CHECK" >&2
  systemctl is-active --quiet "$UNIT" || fail "$UNIT is not running."
}

# Swaps the data and the folder in one step, so that a crash leaves one or the other whole.
exchange() {
  systemctl stop "$UNIT"
  mv --exchange --no-target-directory "$1" "$DATA"
  sync --file-system "$DATA"
  swapped
}

restore() {
  local aside=$OWN/replaced-$EPOCHSECONDS failure
  [[ -e $READY ]] || fail "The data volume is not mounted, or has not had its data yet. Run \`pulumi up --refresh\`."
  [[ -z $TARGET ]] || ((${TARGET%.*} <= EPOCHSECONDS)) || fail "That time is in the future."
  take_turn
  choose "Nothing was changed. To do without that repository, name the other with --from."
  [[ $id ]] || fail "There is no backup${TARGET:+ from before that time}. Nothing was changed."
  make_scratch "$OWN"
  (($(room_in "$OWN") > bytes)) ||
    fail "The data volume has no room for $(numfmt --to iec "$bytes") beside the present data. Raise dataSize first."
  before_restore "$source" || true
  fetch_chosen
  sync --file-system "$SCRATCH"

  install -d -m 700 "$aside"
  mv "$SCRATCH/data" "$aside/data"
  mkdir -p "$DATA"
  exchange "$aside/data"
  attempt start_service
  if ((status != 0)); then
    failure="The service is not healthy with the restored data: $reason"
    exchange "$aside/data"
    attempt put_back
    ((status != 0)) || attempt start_service
    ((status == 0)) || fail "$failure"$'\n'"Its earlier data is back, but does not work either. The restored data is in $aside."
    rm -rf "$aside"
    fail "$failure"$'\n'"Its earlier data is back in place, and it is serving again."
  fi
  rm -rf "$aside"
  fact restored "$source" "$(iso "$time")" "$id"

  # Without a new backup, the next new host would get the data that was just replaced. It goes to every repository.
  exec 9>&-
  "$0" now --full >/dev/null || fail "The data was restored, but not backed up since."
}

verify_one() {
  local folder place='' most=0 room
  REPOSITORIES=("$1")
  choose ""
  [[ $id ]] || fail "It holds no backup."
  for folder in /var/tmp "${OWN%/*}" "$BACKUP_VOLUME"; do
    [[ $folder == /var/tmp ]] || mountpoint --quiet "$folder" || continue
    room=$(room_in "$folder")
    if ((room > most)); then place=$folder most=$room; fi
  done
  ((most > bytes)) || fail "No disk has room for $(numfmt --to iec "$bytes") of scratch space."
  make_scratch "$place/.croft"
  trap 'rm -rf "$SCRATCH"' EXIT
  fetch "$source" "$id" "$SCRATCH/data" >/dev/null
  examine "$source" "$SCRATCH/data" >/dev/null
  fact verified "$source" "$(iso "$time")" "$id" "$(find "$SCRATCH/data" -type f -printf . | wc --chars)"
}

verify() {
  local repository failed=0
  take_turn
  for repository in "${REPOSITORIES[@]}"; do
    attempt verify_one "$repository"
    ((status == 0)) || { failed=1 && echo "The repository $repository did not pass: $reason" >&2; }
  done
  return "$failed"
}
