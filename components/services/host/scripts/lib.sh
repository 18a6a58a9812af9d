#!/bin/bash
# What every job starts with.
set -euo pipefail
# shellcheck source=/dev/null
source job.env

ID_FILE=/etc/croft/server-id

fail() {
  echo "$*"
  exit 1
}

# A rebuilt server has the address and the host key of the one before it, and only this tells them apart.
is_this_server() {
  [[ -f $ID_FILE && $(<"$ID_FILE") == "$SERVER_ID" ]]
}

# contains WORD LIST...
contains() {
  local item
  for item in "${@:2}"; do [[ $item != "$1" ]] || return 0; done
  return 1
}

# same_file FILE PATH MODE, where a mode may have a colon and a group after it.
same_file() {
  cmp --silent "$1" "$2" && [[ $(stat --format %a:%G "$2") =~ ^"$3"(:|$) ]]
}

# put FILE PATH MODE: no reader, and no crash, sees half a file.
put() {
  install -D -m "${3%:*}" "$1" "$2.croft-new"
  [[ $3 != *:* ]] || chgrp "${3#*:}" "$2.croft-new"
  sync "$2.croft-new"
  mv --force "$2.croft-new" "$2"
}

# Sets RELEASE, UNITS and the other settings of the release that is in place. Fails where there is none.
load_release() {
  RELEASE=$(readlink -e /var/lib/croft/current) || return 1
  # shellcheck source=/dev/null
  source "$RELEASE/release.env"
}

# If a volume is in use, all that was stopped starts again.
unmount_volumes() {
  local i mounted=()
  for i in "${!MOUNT_UNITS[@]}"; do
    mountpoint --quiet "${MOUNT_POINTS[i]}" || continue
    mounted+=("${MOUNT_UNITS[i]}")
    # The units that require the mount stop first.
    systemctl stop "${MOUNT_UNITS[i]}" || true
    if mountpoint --quiet "${MOUNT_POINTS[i]}"; then
      systemctl start --no-block "${mounted[@]}" multi-user.target
      fail "${MOUNT_POINTS[i]} is in use. End what uses it, such as a shell in that folder, and try again."
    fi
  done
  for i in "${MOUNT_UNITS[@]}"; do systemctl disable --quiet "$i" 2>/dev/null || true; done
  sync
}

require_release() {
  load_release || fail "There is no release on this host. Run \`pulumi up\`."
}

# check_health SECONDS: runs the check of the release that was loaded. With 0, it takes as long as it likes.
check_health() {
  local hook=$RELEASE/files$CHECK
  [[ ! -f $hook ]] || timeout "$1" env "RELEASE=$RELEASE" "PREVIOUS=$RELEASE" bash "$hook"
}

await_service() {
  local unit
  check_health 0 || fail "The service is not healthy. See \`croft logs\`."
  for unit in "${UNITS[@]}"; do systemctl is-active --quiet "$unit" || fail "$unit is not running."; done
}

restart_service() {
  local unit
  for unit in "${UNITS[@]}"; do systemctl restart "$unit"; done
  await_service
}

# fact KIND FIELD...: a line for a command to read.
fact() {
  local IFS=$'\t'
  echo "fact$IFS$*"
}

report_reboot() {
  [[ ! -e /run/reboot-required ]] || fact reboot
}
