#!/bin/bash
# Puts one release in the place of another.
#
# Inputs, from a release's release.env:
#   PATHS, MODES, RESTARTS   each file, its mode, and the unit that reads it
#   UNITS, WATCHED           the units to run, and those of them that must keep running for a while
#   RELOADS                  those that are reloaded, and not restarted
# From the environment: PREVIOUS, the last good release.
source originals.sh

# link RELEASE current|good
link() {
  ln --symbolic --force --no-target-directory "$1" "$SLOT_STATE/$2"
  sync "$SLOT_STATE"
}

# The base is released first, so the service may still have files that one of its units reads, such as routes.
is_still_used() {
  is_base && grep --quiet --line-regexp --fixed-strings "$1" <<<"$(listed "$(release_at current "${BASE_STATE%/*}")" RESTARTS)"
}

# Stops the units and removes the files that only the outgoing release has. Units that read those files join `restart`.
# A unit that is still used keeps its files, and runs until the next boot.
retire() {
  local unit i files readers used=()
  [[ $1 ]] || return 0
  for unit in $(listed "$1" UNITS); do
    # shellcheck disable=SC2046 # Each unit is a word. The base may have taken one over.
    contains "$unit" "${UNITS[@]}" $(base_units) && continue
    if is_still_used "$unit"; then
      systemctl disable --quiet "$unit"
      used+=("$unit")
      continue
    fi
    systemctl disable --quiet --now "$unit" || true
    systemctl reset-failed "$unit" 2>/dev/null || true
  done
  mapfile -t files < <(listed "$1" PATHS)
  mapfile -t readers < <(listed "$1" RESTARTS)
  for i in "${!files[@]}"; do
    unit=${readers[i]}
    if contains "${files[i]}" "${PATHS[@]}" || contains "$unit" "${used[@]}"; then continue; fi
    take_back "${files[i]}"
    [[ -z $unit || $(systemctl is-active "$unit") == inactive ]] || restart+=("$unit")
  done
}

# Starts the release's units, and renews those that are named. One that is not the release's stays off if it was
# stopped, but not if it has failed: the file that is being replaced may be why. The base's may serve other slots too,
# so those that can reload do that.
start_units() {
  local unit shared running=()
  mapfile -t shared < <(base_units)
  # The base's come first, and mostly need nothing, which one question shows.
  if are_all_active "${shared[@]}"; then running=("${shared[@]}"); fi
  for unit in "${UNITS[@]}"; do
    if contains "$unit" "$@" && contains "$unit" "${shared[@]}"; then
      reload_shared "$unit"
    elif contains "$unit" "$@"; then
      renew "$unit"
    elif contains "$unit" "${running[@]}"; then
      continue
    elif systemctl is-failed --quiet "$unit"; then
      reset_and start "$unit"
    else
      systemctl start "$unit"
    fi
  done
  for unit in $(printf '%s\n' "$@" | sort --unique); do
    contains "$unit" "${UNITS[@]}" && continue
    if contains "$unit" "${shared[@]}"; then
      reload_shared "$unit"
    elif [[ $unit == croft-proxy.service ]]; then
      # The base has given it up, and it runs for as long as this slot has a site.
      if [[ $(find "$ROUTES" "$SITE_FILES" -type f 2>/dev/null) ]]; then reset_and reload-or-restart "$unit"; else systemctl stop "$unit"; fi
    elif systemctl is-failed --quiet "$unit"; then
      reset_and restart "$unit"
    else
      reset_and try-restart "$unit"
    fi
  done
}

# drop_rewritten RELEASE: takes a unit out of RELOADS if it was started with another definition than that release has.
drop_rewritten() {
  local i path
  for i in "${!PATHS[@]}"; do
    path=${PATHS[i]}
    [[ ${RESTARTS[i]} && $path == "/etc/systemd/system/${RESTARTS[i]}"* ]] || continue
    cmp --silent "$1/files$path" "$path" && cmp --silent "$PREVIOUS/files$path" "$path" && continue
    mapfile -t RELOADS < <(printf '%s\n' "${RELOADS[@]}" | grep --invert-match --line-regexp --fixed-strings "${RESTARTS[i]}")
  done
}

are_enabled_as_written() {
  [[ $(systemctl show --value --property NeedDaemonReload,UnitFileState "${UNITS[@]}" | sort --unique | xargs) == "enabled no" ]]
}

runs_of() {
  (($# == 0)) || systemctl show --value --property InvocationID "$@"
}

# activate RELEASE INTERRUPTED: puts its files in place, renews the units that read those that change, and checks the
# result. After a switch that was cut short, files may be in place with nothing restarted, so all is.
activate() {
  local outgoing i restart=() reload=$2 before started since RELOADS=()
  # shellcheck source=/dev/null
  source "$1/release.env"
  drop_rewritten "$1"
  outgoing=$(release_at current)
  retire "$outgoing"
  keep_originals "$outgoing" "${PATHS[@]}"
  link "$1" current
  for i in "${!PATHS[@]}"; do
    same_file "$1/files${PATHS[i]}" "${PATHS[i]}" "${MODES[i]}" && continue
    put "$1/files${PATHS[i]}" "${PATHS[i]}" "${MODES[i]}"
    restart+=("${RESTARTS[i]}")
    [[ ${PATHS[i]} != */systemd/* ]] || reload=yes
  done
  [[ -z $2 ]] || restart+=("${UNITS[@]}" "${RESTARTS[@]}")

  # A reload is slow, and most releases change no unit.
  [[ $outgoing && $(listed "$outgoing" PATHS) == "$(listed "$1" PATHS)" ]] || reload=yes
  if [[ $reload ]] || ! are_enabled_as_written; then
    ((${#UNITS[@]} == 0)) || systemctl enable --quiet --no-reload "${UNITS[@]}"
    systemctl daemon-reload
  fi
  # The service is not up without its base.
  read -ra UNITS <<<"$(base_units | xargs) ${UNITS[*]}"
  before=$(runs_of "${WATCHED[@]}")
  start_units "${restart[@]}"
  started=$(runs_of "${WATCHED[@]}") since=$SECONDS

  run_hooks "$1" CHECK
  if [[ $started != "$before" ]]; then
    while ((SECONDS < since + MIN_HEALTHY_SECONDS)); do sleep 1; done
    [[ $(runs_of "${WATCHED[@]}") == "$started" ]] ||
      fail "One of ${WATCHED[*]} did not keep running for $MIN_HEALTHY_SECONDS seconds."
  fi
  require_running "${UNITS[@]}"
}

# Takes the units and files of the release that is in place away, with its routes and open ports.
withdraw() {
  local restart=() UNITS=() PATHS=()
  retire "$(release_at current)"
  systemctl daemon-reload
  start_units "${restart[@]}"
}

# roll_back INTERRUPTED
roll_back() {
  if [[ $PREVIOUS ]]; then
    attempt activate "$PREVIOUS" "$1" &>rollback.log
    ((status == 0)) && echo "The previous release is serving again." && return
    echo "The previous release is back in place, but is not healthy either. $(tail --lines 1 rollback.log)"
  elif is_base; then
    echo "There is no earlier server configuration to roll back to, so the firewall and SSH stay as they are."
  else
    attempt withdraw &>/dev/null
    echo "There is no earlier release, so the service is stopped."
  fi
  [[ $PREVIOUS ]] || rm --force "$SLOT_STATE/current"
}
