#!/bin/bash
# Runs the host's own backup command or, where it has no release or no data, that of the release whose restore has failed.
#
# Inputs, from job.env: ARGUMENTS, and RESCUE, the folder of that release
source job-lib.sh

export CROFT_BACKS_UP=yes
if [[ -d $RESCUE && (! -e $SLOT_STATE/current || ! -e $SLOT_READY) && ${ARGUMENTS[0]} != now ]]; then
  CROFT_ROOT=$RESCUE exec bash "$RESCUE$BACKUP_COMMAND" "${ARGUMENTS[@]}"
fi
require_release
[[ -x $BACKUP_COMMAND ]] || fail "This service takes no backups."
exec "$BACKUP_COMMAND" "${ARGUMENTS[@]}"
