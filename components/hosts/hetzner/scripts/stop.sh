#!/bin/bash
# Makes the host safe to lose power: its services are stopped, its volumes are unmounted and its disk is synced. All of
# that comes back at the next boot.
source job-lib.sh

hold_slots
if load_release; then systemctl stop "${UNITS[@]}"; fi
shared_units | xargs --no-run-if-empty systemctl stop
unmount_volumes
