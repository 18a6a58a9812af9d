#!/bin/bash
# Makes the host safe to lose power: its service is stopped, its volumes are unmounted and its disk is synced.
# shellcheck source=/dev/null
source lib.sh

if load_release; then systemctl stop "${UNITS[@]}"; fi
unmount_volumes
