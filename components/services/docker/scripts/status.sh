#!/bin/bash
# Reports the service's jobs, and a container that was killed for memory in the last day.
source "${BASH_SOURCE%/*}/containers.sh"

[[ ! -e $KILLED_MARK ]] || find "$KILLED_MARK" -mtime -1 -printf '%Ts\n' | while read -r time; do report_kill "$time"; done
[[ ! -f $FILES$SLOT_SCRIPTS/scheduled.sh ]] || bash "$FILES$SLOT_SCRIPTS/scheduled.sh" report
