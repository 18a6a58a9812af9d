#!/bin/bash
# What every job starts with.
set -euo pipefail
# For a release of format version 1, which does not record it.
# shellcheck disable=SC2034 # The jobs read it.
MIN_HEALTHY_SECONDS=10
# shellcheck source=/dev/null
source job.env

ID_FILE=/etc/croft/server-id
# shellcheck disable=SC2034 # The jobs read it.
IMAGE_FILE=/etc/croft/image
ROOT=/var/lib/croft
# A line for each service that this one links to: its private address, its port and its name.
# shellcheck disable=SC2034 # The jobs read it.
LINK_PORTS=/etc/croft/link-ports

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
  RELEASE=$(readlink -e "$ROOT/current") || return 1
  # shellcheck source=/dev/null
  source "$RELEASE/release.env"
}

# listed RELEASE NAME: one of a release's settings, with a line for each item of a list.
listed() (
  [[ $1 ]] || exit 0
  unset "$2"
  # shellcheck source=/dev/null
  source "$1/release.env"
  local -n list=$2
  printf '%s\n' "${list[@]}"
)

# The folders of the releases that are kept, newest first.
kept_releases() {
  find "$ROOT/releases" -mindepth 1 -maxdepth 1 | sort --version-sort --reverse
}

# The image that a release ran, if it had one.
image_of() {
  cat "$1/image-source" 2>/dev/null || true
}

# Says which image the last good release runs, and which one a rollback has left.
report_image() {
  local good
  good=$(readlink -e "$ROOT/good") || return 0
  fact image "$(image_of "$good")" "$(listed "$good" HELD_BACK)"
}

install_packages() {
  local package missing=()
  for package; do
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  export DEBIAN_FRONTEND=noninteractive
  {
    apt-get update || true
    apt-get --yes -o DPkg::Lock::Timeout=300 -o Dpkg::Options::=--force-confold install "${missing[@]}"
  } &>apt.log || fail "Cannot install ${missing[*]}:"$'\n'"$(grep '^E:' apt.log || true)"$'\n'"The end of apt's log:"$'\n'"$(tail --lines 12 apt.log)"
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
  sync
}

# private_network check|raise: see network.sh. A host gets that script at the first `up` of a Croft that has it.
private_network() {
  [[ ! -f /usr/local/lib/croft/network.sh ]] || bash /usr/local/lib/croft/network.sh "$1"
}

# check_links FILE SECONDS: fails unless each port in such a list answers within that time.
check_links() {
  local address port name why answers dead=() deadline=$((SECONDS + $2))
  [[ -f $1 ]] || return 0
  while read -r address port name; do
    answers=yes
    # shellcheck disable=SC2016 # The arguments are the inner shell's.
    until why=$(timeout 3 bash -c ': <>"/dev/tcp/$0/$1"' "$address" "$port" 2>&1); do
      if ((SECONDS >= deadline)); then answers= && break; fi
      sleep 1
    done
    fact link "$name" "$address" "$port" "$answers"
    why=${why##*: }
    [[ $answers ]] || dead+=("The link to $name is dead: $address:$port does not answer this host (${why:-Timed out}).")
  done <"$1"
  ((${#dead[@]} == 0)) || fail "${dead[*]} Look at the other side too. \`pulumi up --refresh\` mends what it can."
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
  private_network raise
  check_health 0 || fail "The service is not healthy. See \`croft logs\`."
  for unit in "${UNITS[@]}"; do systemctl is-active --quiet "$unit" || fail "$unit is not running."; done
}

# afresh VERB UNIT: systemd refuses to start a unit that has used up its start limit, as a crashing one does.
afresh() {
  systemctl reset-failed "$2" 2>/dev/null || true
  systemctl "$@"
}

restart_service() {
  local unit
  for unit in "${UNITS[@]}"; do afresh restart "$unit"; done
  await_service
}

# fact KIND FIELD...: a line for a command to read.
fact() {
  local IFS=$'\t'
  echo "fact$IFS$*"
}

# An update protects no process that still runs the code that it replaced. Containers have code of their own.
runs_replaced_code() {
  local maps
  while read -r maps; do
    if grep --quiet --no-messages --extended-regexp '/(init\.scope|[^/]*\.service)$' "${maps%/*}/cgroup"; then return 0; fi
  done < <(grep --files-with-matches --no-messages --extended-regexp ' r-xp .* /usr/.* \(deleted\)$' /proc/[0-9]*/maps)
  return 1
}

report_reboot() {
  if [[ -e /run/reboot-required ]] || runs_replaced_code; then fact reboot; fi
}
