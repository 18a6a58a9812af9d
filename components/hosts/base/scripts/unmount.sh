#!/bin/bash
# Stops what uses the volumes and unmounts them, as Hetzner detaches a volume with no warning to the server.
source job-lib.sh

is_this_server || exit 0
hold_slots
unmount_volumes
for unit in "${MOUNT_UNITS[@]}"; do systemctl disable --quiet "$unit" 2>/dev/null || true; done
