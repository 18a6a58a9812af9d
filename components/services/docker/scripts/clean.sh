#!/bin/bash
# Drops the images of releases that are not kept, and the records of jobs that are gone.
source "${BASH_SOURCE%/*}/containers.sh"

for number in $(docker image ls "$PINNED" --format '{{.Tag}}'); do
  [[ -d $SLOT_STATE/releases/$number ]] || docker image rm "$PINNED:$number" >/dev/null || true
done

for record in "$SLOT_STATE"/jobs/*; do
  job=${record##*/} job=${job%.*} unit=$SLOT-run-job@$job
  [[ -f $record && ! -f $SLOT_SETTINGS/job-$job.env ]] || continue
  if [[ $(systemctl is-active "$unit.service") == activating ]]; then
    [[ $record != *.begun ]] || echo "notice: The job $job was removed, but its current run continues until it finishes. \`croft logs\` has its output."
    continue
  fi
  rm --force "$record" "/var/lib/systemd/timers/stamp-$unit.timer"
  systemctl reset-failed "$unit.service" 2>/dev/null || true
done
