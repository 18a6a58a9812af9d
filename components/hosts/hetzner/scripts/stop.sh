#!/bin/bash
# Makes the host safe to lose power: its service is stopped, its volumes are unmounted and its disk is synced. All of
# that comes back at the next boot.
source job-lib.sh

if load_release; then systemctl stop "${UNITS[@]}"; fi
unmount_volumes
