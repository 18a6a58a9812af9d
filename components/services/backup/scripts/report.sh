#!/bin/bash
# Tells how the backups and the drills have gone, from what was noted of them.
source "${BASH_SOURCE%/*}/common.sh"

FULL_PERCENT=95
DRILL_LATE_SECONDS=86400

# Adds to `causes`. An engine's error may quote a key or a visitor's file, so it stays out of those.
report_repository() {
  local state=ok problem success since used cause="The last backup to $1 has failed."
  problem=$(recall "$1" error) success=$(recall "$1" success)
  if [[ $1 == local ]]; then
    used=$(df --output=pcent "$BACKUP_VOLUME") used=${used//[!0-9]/}
    ((used < FULL_PERCENT)) || problem="The backup volume is $used% full. Raise backupSize, or shorten backup.retention." cause=
    mountpoint --quiet "$BACKUP_VOLUME" || problem="The backup volume is not mounted." cause=
  fi
  since=${success:-$(recall "$1" since)}
  if [[ $problem ]]; then
    state=failed
  elif ((EPOCHSECONDS - ${since:-0} > 2 * INTERVAL)); then
    state=overdue problem="No backup has succeeded for over twice the interval." cause="The backup to $1 is overdue."
  elif [[ -z $success ]]; then
    state=pending
  fi
  [[ -z $problem ]] || causes+=("${cause:-$problem}")
  fact repository "$1" "$state" "${success:+$(iso "$success")}" "$problem"
}

report_drill() {
  local state=pending ended took problem due
  read -r ended took problem <<<"$(recall "$1" drill)"
  due=$(recall "$1" drill-due)
  [[ -z $ended ]] || state=ok
  if [[ $problem ]]; then
    state=failed
    causes+=("The newest backup in $1 did not pass its restore drill.")
  elif ((EPOCHSECONDS - ${due:-EPOCHSECONDS} > DRILL_LATE_SECONDS)); then
    state=overdue problem="The drill has been due since $(iso "$due"), and has not finished."
    causes+=("The restore drill of $1 is overdue.")
  fi
  [[ ${CROFT_FACTS:-} ]] || printf 'drill of '
  fact drill "$1" "$state" "${ended:+$(iso "$ended")}" "$took" "$problem"
}

report() {
  local repository causes=() failed=0
  for repository in "${REPOSITORIES[@]}"; do report_repository "$repository"; done
  engine_report
  ((${#causes[@]} == 0)) || { trouble backup "${causes[*]}" "status {}" && failed=1; }
  ((DRILL_INTERVAL)) || return "$failed"
  causes=()
  for repository in "${REPOSITORIES[@]}"; do report_drill "$repository"; done
  ((${#causes[@]} == 0)) || { trouble drill "${causes[*]}" "backup verify {}" && failed=1; }
  return "$failed"
}
