#!/bin/bash
# Reports the service's jobs, and a container that was killed for memory in the last day.
source "${BASH_SOURCE%/*}/containers.sh"

find "$KILLED_MARK" -mtime -1 -printf '%Ts\n' 2>/dev/null | while read -r time; do fact killed "$time"; done || true
[[ ! -f $FILES$SLOT_SCRIPTS/scheduled.sh ]] || bash "$FILES$SLOT_SCRIPTS/scheduled.sh" report
