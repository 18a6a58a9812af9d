#!/bin/bash
# Stops what uses the volumes and unmounts them, as Hetzner detaches a volume with no warning to the server.
# shellcheck source=/dev/null
source lib.sh

is_this_server || exit 0

for i in "${!MOUNT_UNITS[@]}"; do
  # The units that require the mount stop first.
  systemctl stop "${MOUNT_UNITS[i]}" || true
  if mountpoint --quiet "${MOUNT_POINTS[i]}"; then
    systemctl start --no-block "${MOUNT_UNITS[@]}" multi-user.target
    fail "${MOUNT_POINTS[i]} is in use. End what uses it, such as a shell in that folder, and try again."
  fi
done
systemctl disable --quiet "${MOUNT_UNITS[@]}" || true
sync
