#!/bin/bash
# Reports the host's units, disks, links and backups, and fails unless its service is healthy. It changes nothing.
# What the services of a shared server have in common is left to the job on the server itself.
#
# Inputs, from job.env: ROUND, the folder of the server's own checks, and SHARED_FOLDERS, which is empty but for that job
source checks.sh
source usage.sh

report_watch() {
  local problem
  ! systemctl is-failed --quiet croft-watch.service ||
    fact watch "The server's own checks have failed. See: croft ssh SERVICE -- journalctl -u croft-watch"
  [[ ! -e $ROUND/undelivered ]] || while read -r problem; do fact watch "$problem"; done <"$ROUND/undelivered"
}

report_healing() {
  local time
  [[ -e $HEALED.$SLOT ]] && read -r _ time _ <"$HEALED.$SLOT" || return 0
  ((EPOCHSECONDS - time >= 86400)) || fact healed "$time"
}

down=()
if [[ $SLOT_SUFFIX ]]; then
  report_slot_usage
else
  check_server
  report_watch
  ((${#SHARED_FOLDERS[@]} == 0)) || report_server_usage
fi

require_release
report_good
report_healing
check_service
((${#down[@]} == 0)) || fail "${down[*]}"
