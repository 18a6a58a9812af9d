#!/bin/bash
# What every job starts with. A job runs in a folder of its own, which has its scripts and their values.
#
# Inputs, from job.env:
#   SERVER_ID                   the server that the job is meant for
#   MOUNT_POINTS, MOUNT_UNITS   its volumes, for `unmount_volumes`
# From a release's release.env, after `load_release`: UNITS, RELOADS, MIN_HEALTHY_SECONDS
# shellcheck disable=SC2034 # The jobs read these.
source ./slot-lib.sh
# shellcheck source=/dev/null
source ./job.env

export CROFT_FACTS=yes
ID_FILE=/etc/croft/server-id
AUTHORIZED_KEYS=/root/.ssh/authorized_keys
# The public halves of the SSH keys that the stack has had. The last is its present one.
LOGIN_KEYS=/etc/croft/login-keys
ROUTES=/etc/croft/routes
SITE_FILES=/etc/croft/sites
# A release of format version 1 records neither.
MIN_HEALTHY_SECONDS=10 RELOADS=()

# A rebuilt server has the address and the host key of the one before it, and only this tells them apart.
is_this_server() {
  [[ -f $ID_FILE && $(<"$ID_FILE") == "$SERVER_ID" ]]
}

require_this_server() { is_this_server || fail "This is not server $SERVER_ID. Run \`pulumi up --refresh\`."; }

is_base() { [[ $SLOT_STATE == "$BASE_STATE" ]]; }

own_units() { listed "$(release_at current)" UNITS; }

base_units() { is_base || listed "$(release_at current "$BASE_STATE")" UNITS; }

# The units of all slots, if this is a shared server.
shared_units() {
  local state
  for state in "$SHARED_STATE"/*; do listed "$(release_at current "$state")" UNITS; done
}

# For a job on the whole server: waits for the jobs of its slots, and keeps new ones waiting until this one ends.
hold_slots() {
  local state id descriptor
  for state in "$SHARED_STATE"/*; do
    [[ -d $state ]] || continue
    id=${state##*/}
    exec {descriptor}>"/run/croft-svc-${id//-/_}.lock"
    flock "$descriptor"
  done
}

# Sets RELEASE and the settings of the release that is in place, with the base's units among UNITS. Fails where there is none.
load_release() {
  RELEASE=$(release_at current)
  [[ $RELEASE ]] || return 1
  # shellcheck source=/dev/null
  source "$RELEASE/release.env"
  read -rd '' -a UNITS <<<"$(base_units) ${UNITS[*]}" || true
}

require_release() {
  load_release || fail "There is no release on this host. Run \`pulumi up\`."
}

# The folders of the releases that are kept, newest first.
kept_releases() {
  find "$SLOT_STATE/releases" -mindepth 1 -maxdepth 1 | sort --version-sort --reverse
}

# Says what the last good release runs, and what a rollback has left.
report_good() {
  local good
  good=$(release_at good)
  fact good "$(version_of "$good")" "$(listed "$good" HELD_BACK)"
}

# expect_hold VERSION: ends the job, with that report, if a rollback has left another. The caller then plans again.
expect_hold() {
  [[ $1 != "$(listed "$(release_at good)" HELD_BACK)" ]] || return 0
  report_good
  exit
}

install_packages() {
  local package missing=()
  for package; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0
  { apt_get update || true; apt_get install "${missing[@]}"; } &>apt.log ||
    fail "Cannot install ${missing[*]}:"$'\n'"$(grep '^E:' apt.log || true)"$'\n'"The end of apt's log:"$'\n'"$(tail --lines 12 apt.log)"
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
      fail "${MOUNT_POINTS[i]} is in use. Stop whatever uses it, such as a shell in that folder, and try again."
    fi
  done
  sync
}

# private_network check|raise: see network.sh, which a host of format version 1 lacks.
private_network() {
  [[ ! -f /usr/local/lib/croft/network/network.sh ]] || bash /usr/local/lib/croft/network/network.sh "$1" 2>&1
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
  ((${#dead[@]} == 0)) || fail "${dead[*]} Check the linked service too. \`pulumi up --refresh\` repairs what it can."
}

# reset_and VERB UNIT: systemd refuses to start a unit that has used up its start limit, as a crashing one does.
reset_and() {
  systemctl reset-failed "$2" 2>/dev/null || true
  systemctl "$@"
}

reload_shared() {
  systemctl reset-failed "$1" 2>/dev/null || true
  in_turn base systemctl reload-or-restart "$1"
}

# renew UNIT: reloads or restarts it. A reload that has written a report has the last word.
renew() {
  local report=/run/$1.report failed=0
  if contains "$1" "${RELOADS[@]}" && systemctl is-active --quiet "$1"; then
    rm --force "$report"
    reset_and reload "$1" 2>/dev/null || failed=1
    if [[ -e $report ]]; then
      cat "$report"
      rm "$report"
      return "$failed"
    fi
    ((failed)) || return 0
  fi
  reset_and restart "$1"
}

are_all_active() { (($# == 0)) || [[ $(systemctl is-active "$@" | sort --unique) == active ]]; }

require_running() {
  local unit
  ! are_all_active "$@" || return 0
  for unit; do systemctl is-active --quiet "$unit" || fail "$unit is not running."; done
}

await_service() {
  private_network raise
  run_hooks "$RELEASE" CHECK || fail "The service is not healthy. See \`croft logs\`."
  require_running "${UNITS[@]}"
}

restart_service() {
  local unit shared
  mapfile -t shared < <(base_units)
  for unit in "${UNITS[@]}"; do
    if contains "$unit" "${shared[@]}"; then reload_shared "$unit"; else renew "$unit"; fi
  done
  await_service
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
  [[ -e /run/reboot-required ]] || runs_replaced_code || return 0
  fact reboot
  trouble reboot "The server needs a reboot, as it still runs code that an update has replaced." "update {} --reboot"
}
