#!/bin/bash
# Prints how the host differs from its release, and fails if it does. It changes nothing.
#
# Inputs: files/ and, from release.env, PATHS, MODES and UNITS
source job-lib.sh
# shellcheck source=/dev/null
source ./release.env

is_this_server || fail "another server has this address"

report_good
found=()
private_network check >/dev/null || found+=("the private address is down")
for i in "${!PATHS[@]}"; do
  same_file "files${PATHS[i]}" "${PATHS[i]}" "${MODES[i]}" || found+=("${PATHS[i]} differs")
done
for unit in "${UNITS[@]}"; do
  systemctl is-active --quiet "$unit" || found+=("$unit is not running")
  systemctl is-enabled --quiet "$unit" || found+=("$unit is not enabled")
done
((${#found[@]} == 0)) || fail "$(printf '%s\n' "${found[@]}")"
