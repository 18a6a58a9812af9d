#!/bin/bash
# Measures who uses a shared server's disks and memory. A size that takes too long to measure is left empty.
#
# Inputs, from job.env:
#   SLOT_BACKUPS     the slot's folder on the backup volume
#   SHARED_FOLDERS   those that hold a folder for each slot
#   IN_USE, UNUSED   the folders of the slots that the state knows of, and of those among them that are stateless
source job-lib.sh

MEASURE_SECONDS=10

# Files come and go under a running service, which du complains of.
size_of() {
  { timeout "$MEASURE_SECONDS" du --summarize --one-file-system --block-size 1 "$1" 2>/dev/null || true; } | cut --fields 1
}

# report_folder data|backups FOLDER
report_folder() {
  [[ -d $2 ]] || return 0
  fact usage "$1" "$(size_of "$2")" "$(df --block-size 1 --output=size "$2" | tail --lines 1)"
}

# The control groups of the slot's units and of its containers, which Docker keeps outside those.
control_groups() {
  local pid
  own_units | xargs systemctl show --value --property ControlGroup "$SLOT-*.service"
  systemctl is-active --quiet docker.service || return 0
  for pid in $(timeout 5 docker container ls --quiet --filter "name=^[a-z]+$SLOT_SUFFIX(-|\$)" |
    xargs --no-run-if-empty timeout 5 docker container inspect --format '{{.State.Pid}}'); do
    control_group_of "$pid"
  done
}

report_slot_usage() {
  report_folder data "$SLOT_DATA" &
  report_folder backups "$SLOT_BACKUPS" &
  fact usage memory "$({ control_groups | memory_of; } 2>/dev/null || true)" "$(meminfo MemTotal)"
  wait
}

# Neither the state nor the server alone knows every slot: a rebuilt server has yet to learn of some.
is_left_over() { contains "$1" "${UNUSED[@]}" || { [[ ! -d $SHARED_STATE/${1##*/} ]] && ! contains "$1" "${IN_USE[@]}"; }; }

report_server_usage() {
  local parent folder
  fact usage memory "$(($(meminfo MemTotal) - $(meminfo MemAvailable)))" "$(meminfo MemTotal)"
  for parent in "${SHARED_FOLDERS[@]}"; do
    for folder in "$parent"/*; do
      # The name ends up in a command for a person to run.
      [[ -d $folder && ${folder##*/} =~ ^[a-z0-9-]+$ ]] || continue
      if is_left_over "$folder"; then fact leftover "$folder" "$(size_of "$folder")" & fi
    done
  done
  wait
}
