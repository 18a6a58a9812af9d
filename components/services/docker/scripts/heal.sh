#!/bin/bash
# Restarts a container that keeps failing its check. It declines, by failing, where the container may still be starting.
#
# Inputs, from app.env: CONTAINER, UNIT, DATA
source "${BASH_SOURCE%/*}/health.sh"

# A database that replays its log moves at least this much from one round of checks to the next.
WORK_BYTES=$((256 << 10))

bytes_moved() {
  find "/sys/fs/cgroup$(control_group_of "$1")" -name cgroup.procs -exec cat {} + | sed 's|.*|/proc/&/io|' |
    { xargs cat 2>/dev/null || true; } | awk '$1 ~ /^([rw]char|read_bytes|write_bytes):/ { sum += $2 } END { printf "%.0f\n", sum }'
}

# is_at_work PID: a restart would make a recovery begin again, and perhaps never end.
is_at_work() {
  local pid='' before now record=/run/$UNIT.moved
  [[ ! -e $record ]] || read -r pid before <"$record"
  now=$(bytes_moved "$1")
  echo "$1 $now" >"$record"
  [[ $pid != "$1" ]] || ((now < before || now - before >= WORK_BYTES))
}

[[ $(systemctl is-active "$UNIT") == active ]]
if [[ ! -e $PASSED_MARK ]]; then
  read -r pid started <<<"$(inspect "$CONTAINER" '.State | select(.Running) | "\(.Pid) \(.StartedAt)"')"
  [[ $pid ]] && ((EPOCHSECONDS - $(date --date "$started" +%s) >= HEALTH_TIMEOUT)) || exit 1
  if [[ $DATA ]] && is_at_work "$pid"; then exit 1; fi
fi
touch "$HUNG_MARK"
systemctl restart --no-block "$UNIT"
