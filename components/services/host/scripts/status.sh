#!/bin/bash
# Reports the host's units, disks and backups, and fails unless its service is healthy. It changes nothing.
# shellcheck source=/dev/null
source lib.sh

CHECK_SECONDS=12

for path in / "${MOUNT_POINTS[@]}"; do
  mountpoint --quiet "$path" || continue
  read -r size used < <(df --block-size 1 --output=size,pcent "$path" | tail --lines 1)
  fact disk "$path" "$size" "$used"
done
report_reboot

require_release
report_image
down=()
[[ ! -x $BACKUP_COMMAND ]] || CROFT_FACTS=yes "$BACKUP_COMMAND" status || true
for unit in "${UNITS[@]}"; do
  state=$(systemctl is-active "$unit") || down+=("$unit is $state.")
  fact unit "$unit" "$state" "$(systemctl show --value --property NRestarts "$unit")"
done
for unit in "${WATCHED[@]}"; do
  [[ $(systemctl show --value --property NRestarts "$unit") -gt 0 ]] || continue
  since=$(systemctl show --value --timestamp unix --property ActiveEnterTimestamp "$unit")
  ((EPOCHSECONDS - ${since#@} >= MIN_HEALTHY_SECONDS)) || down+=("$unit keeps restarting.")
done
((${#down[@]} == 0)) || fail "${down[*]}"
check_health "$CHECK_SECONDS" || fail "The health check does not pass."
