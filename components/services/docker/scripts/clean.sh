#!/bin/bash
# Drops the images of releases that are not kept, and the records of jobs that are gone.
source "${BASH_SOURCE%/*}/containers.sh"

for number in $(docker image ls "$PINNED" --format '{{.Tag}}'); do
  [[ -d $SLOT_STATE/releases/$number ]] || docker image rm "$PINNED:$number" >/dev/null || true
done

for record in "$SLOT_STATE"/jobs/*.last; do
  job=$(basename "$record" .last)
  [[ -f $record && ! -f $SLOT_SETTINGS/job-$job.env ]] || continue
  rm --force "$record" "/var/lib/systemd/timers/stamp-$SLOT-run-job-$job.timer"
  systemctl reset-failed "$SLOT-run-job-$job.service" 2>/dev/null || true
done
