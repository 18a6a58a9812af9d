#!/bin/bash
# Restores each repository's newest backup into scratch space, and checks it. A drill is the same, on a schedule.
source "${BASH_SOURCE%/*}/restore.sh"

# A drill ends once its disk is this full. Its estimate leaves a tenth, but WAL and the service's own writes come on top.
MAX_DISK_PERCENT=95

# record_drill REPO BEGAN PROBLEM
record_drill() {
  remember "$1" drill "$EPOCHSECONDS $((EPOCHSECONDS - $2)) $3"
  rm --force "$BACKUP_STATE/$1.drill-due"
}

# guard_drill REPO FOLDER BEGAN PID: for as long as that process runs.
guard_drill() {
  local cause
  while sleep 1 && [[ -d /proc/$4 ]]; do
    if (($(df --output=pcent "$2" | tr -dc 0-9) >= MAX_DISK_PERCENT)); then
      cause="it would have filled the disk at $2."
    elif ((EPOCHSECONDS - $3 >= DRILL_LIMIT)); then
      cause="backups cannot wait for it any longer. If it was slow and not stuck, raise backup.interval."
    else
      continue
    fi
    record_drill "$1" "$3" "The test restore was stopped, because $cause"
    systemctl stop --no-block "$DRILL_UNIT"
    return
  done
}

# verify_one REPO BEGAN
verify_one() {
  local folder place='' most=0 room pid=$BASHPID
  REPOSITORIES=("$1")
  : >"$WORK/readable"
  : >"$WORK/archive"
  survey "$1" | awk '$4 != "replaced"' | tac >"$WORK/backups"
  [[ -s $WORK/backups ]] || fail "The repository has no backup."
  index "$1"
  pick 1
  for folder in "${SCRATCH_DISKS[@]}"; do
    [[ $folder == /var/tmp ]] || mountpoint --quiet "$folder" || continue
    # A power cut may have left it.
    rm -rf "$folder/.$SLOT/croft-scratch"
    room=$(room_in "$folder")
    if ((room > most)); then place=$folder most=$room; fi
  done
  ((most > bytes)) || fail "No disk has room for $(numfmt --to iec "$bytes") of scratch space."
  make_scratch "$place/.$SLOT"
  trap 'rm -rf "$SCRATCH"' EXIT
  if [[ $DRILLING ]]; then guard_drill "$1" "$place" "$2" "$pid" 6>&- 9>&- & fi
  rm --force "$WORK/short"
  fetch "$source" "$id" "$SCRATCH/data" >/dev/null
  [[ ! -e $WORK/short ]] || fail "$(<"$WORK/short")"
  examine "$source" "$SCRATCH/data" >/dev/null
  fact verified "$source" "$(iso "$time")" "$id" "$(find "$SCRATCH/data" -type f -printf . | wc --chars)"
}

# One that is asked for counts as a drill too, so that it ends the alert of one that has failed.
verify() {
  local repository began failed=0
  lock_backups
  for repository in "${REPOSITORIES[@]}"; do
    [[ -z $DRILLING || -e $BACKUP_STATE/$repository.drill-due ]] || continue
    began=$EPOCHSECONDS
    capture verify_one "$repository" "$began"
    if ((status == 0)); then reason=; else failed=1 && echo "The repository $repository did not pass: $reason" >&2; fi
    [[ -z $(recall "$repository" success) ]] || record_drill "$repository" "$began" "$reason"
  done
  ((failed == 0)) || echo "    fix: if it is damaged, see \"A repository is damaged\" in docs/recovery.md. Its folder is called ${LOCAL_PATH##*/}" >&2
  return "$failed"
}

# The services of a server take turns, as each counts on the room that it finds.
drill() {
  exec 6>/run/croft-turn.drill
  flock 6
  DRILLING=yes
  verify
}
