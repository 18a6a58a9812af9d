#!/bin/bash
# Prints how the host differs from its release, and fails if it does. It changes nothing.
# shellcheck source=/dev/null
source lib.sh

is_this_server || fail "another server has this address"

report_image
# A rollback is no drift, and nor is a release that finished after its `up` was cut off. The state takes on the image.
[[ ! -f files$IMAGE_FILE || ! -f $ROOT/good/files$IMAGE_FILE ]] || cp "$ROOT/good/files$IMAGE_FILE" "files$IMAGE_FILE"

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
