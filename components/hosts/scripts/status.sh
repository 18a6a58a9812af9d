#!/bin/bash
# Reports the host's units, disks, links and backups, and fails unless its service is healthy. It changes nothing.
# What the services of a shared server have in common is left to the job on the server itself.
#
# Inputs, from job.env: MOUNT_POINTS, and SHARED_FOLDERS, which is empty but for that job
source usage.sh

CHECK_SECONDS=12
# systemd's ids of its messages that a unit's process has ended, and that the unit is to be restarted.
EXITED=98e322203f7a4ed290d09fe03c09fe15
RESTARTED=5eb03494b6584870a536b337290809b3

# restart_loop UNIT: says so if it has ended by itself twice, and has yet to run for a minute and for twice as long as
# last time. One that has ended once must have run for as long as a new one must.
restart_loop() {
  local count times steady=$MIN_HEALTHY_SECONDS exit
  count=$(systemctl show --value --property NRestarts "$1")
  ((${count:-0} > 0)) || return 0
  mapfile -t times < <(journalctl --quiet --boot --lines "$((count > 1 ? 2 : 1))" --output short-unix "UNIT=$1" "MESSAGE_ID=$RESTARTED" | cut --delimiter . --fields 1)
  ((${#times[@]})) || return 0
  if ((${#times[@]} > 1 && times[1] - times[0] < 3600)); then steady=$((times[1] - times[0] > 30 ? 2 * (times[1] - times[0]) : 60)); fi
  ((EPOCHSECONDS - times[-1] < steady)) || return 0
  exit=$(journalctl --quiet --since "@$((times[-1] - 60))" --lines 1 --output cat "UNIT=$1" "MESSAGE_ID=$EXITED")
  echo "$1 keeps restarting: its count of restarts is $count${exit:+, and it last ended with ${exit##*, }}$(cause_of_end "$1"). \`croft logs\` shows why."
}

report_server() {
  local path size used problem
  for path in / "${MOUNT_POINTS[@]}"; do
    mountpoint --quiet "$path" || continue
    read -r size used < <(df --block-size 1 --output=size,pcent "$path" | tail --lines 1)
    fact disk "$path" "$size" "$used"
  done
  report_reboot
  ((${#SHARED_FOLDERS[@]} == 0)) || report_server_usage
  if ! problem=$(private_network check); then down+=("$problem"); fi
}

down=()
if [[ $SLOT_SUFFIX ]]; then report_slot_usage; else report_server; fi

require_release
[[ -z $SLOT_SUFFIX ]] || read -ra UNITS <<<"$(own_units | xargs)"
report_good
(check_links "$LINK_PORTS" 0) &>links.log || down+=("$(tail --lines 1 links.log)")
grep '^fact' links.log || true
[[ ! -x $BACKUP_COMMAND ]] || "$BACKUP_COMMAND" status || true
for unit in "${UNITS[@]}"; do
  loop=$(restart_loop "$unit")
  state=$(systemctl is-active "$unit") || loop=${loop:-"$unit is $state."}
  [[ -z $loop ]] || down+=("$loop")
  fact unit "$unit" "$state" "$(systemctl show --value --property NRestarts "$unit")"
done
((${#down[@]} == 0)) || fail "${down[*]}"
# In the middle of a switch there may be nothing to ask, and the switch runs a check of its own.
[[ $(systemctl is-active "${UNITS[@]}") != *reloading* ]] || exit 0
HEALTH_LIMIT=$((CHECK_SECONDS / 2)) run_hooks "$RELEASE" CHECK "$CHECK_SECONDS" &>check.log ||
  fail "$(tail --lines 3 check.log | grep . || echo "The health check does not pass.")"
run_hooks "$RELEASE" STATUS "$CHECK_SECONDS"
