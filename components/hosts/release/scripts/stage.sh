#!/bin/bash
# The folders of releases. Nothing here disturbs the release that serves.
#
# Inputs, from release.env:
#   PATHS, MODES       each file, and its mode with any group
#   EARLY              the files that are put in place before the packages, beside apt's own
#   STATELESS          set where the slot has no data
#   PACKAGES, MASKED   what to install, and which of its units must not run
# From the environment: PREVIOUS, the last good release, and ROLLBACK, which is set in one.
source originals.sh
# A rollback may bring the settings of a release that records neither.
EARLY=() STATELESS=
# shellcheck source=/dev/null
source ./release.env

KEEP=5
LINK_SECONDS=15

next_release() {
  echo "$(($(cat "$SLOT_STATE/last-number" 2>/dev/null || true) + 1))" >last-number &&
    put last-number "$SLOT_STATE/last-number" 600 && echo "$SLOT_STATE/releases/$(<last-number)"
}

is_early() { [[ $1 == /etc/apt/* ]] || contains "$1" "${EARLY[@]}"; }

# put_early_files RELEASE: packages may come from a source that the release itself adds. Files that it lacks are removed.
put_early_files() {
  local i
  for i in "${!PATHS[@]}"; do
    is_early "${PATHS[i]}" || continue
    if [[ ! -f $1/files${PATHS[i]} ]]; then
      if is_noted "${PATHS[i]}" || [[ ${PATHS[i]} == *croft* ]]; then take_back "${PATHS[i]}"; fi
    elif ! cmp --silent "$1/files${PATHS[i]}" "${PATHS[i]}"; then
      put "$1/files${PATHS[i]}" "${PATHS[i]}" "${MODES[i]}"
    fi
  done
}

stage_files() {
  local mode i some
  install -d "$1"
  for mode in $(printf '%s\n' "${MODES[@]%:*}" | sort --unique); do
    some=()
    for i in "${!PATHS[@]}"; do [[ ${MODES[i]%:*} != "$mode" ]] || some+=("files${PATHS[i]}"); done
    chmod "$mode" "${some[@]}"
  done
  cp --archive files release.env "$1"
}

stage_packages() {
  local i
  for i in "${MASKED[@]}"; do ln --symbolic --force /dev/null "/etc/systemd/system/$i"; done
  for i in "${PATHS[@]}"; do ! is_early "$i" || keep_originals "$PREVIOUS" "$i"; done
  put_early_files .
  install_packages "${PACKAGES[@]}"
}

# A preview refuses two claims on one site. But a service that is being removed keeps its sites until the end of the `up`.
require_free_sites() {
  local path other name
  for path in "${PATHS[@]}"; do
    [[ $path == "$SITE_FILES"/* ]] || continue
    for other in "${path%@*}"@*; do
      [[ -f $other && $(<"$other") != "$SLOT" ]] || continue
      name=${other##*/} name=${name%@*}
      fail "Another service on this server still serves ${name:-port 80}."$'\n'"    fix: remove it from the other service and run pulumi up, then add it to this service and run pulumi up again"
    done
  done
}

# stage RELEASE: makes its folder, installs its packages and runs the hooks that come before the switch.
stage() {
  # A rollback is for an emergency, in which a link may well be dead.
  if [[ -z ${ROLLBACK:-} ]]; then
    private_network raise
    check_links "files$LINK_PORTS" "$LINK_SECONDS"
  fi
  require_free_sites
  stage_packages
  stage_files "$1"
  run_hooks "$1" PREPARE
  if [[ $STATELESS && $SLOT_SUFFIX && -e $SLOT_READY && -z $(listed "$PREVIOUS" STATELESS) ]]; then
    echo "notice: The service is stateless now. Its data stays in $SLOT_DATA, unused and with no new backups."
  fi
  if ! is_base && mountpoint --quiet "$DATA_VOLUME" && [[ ! -e $SLOT_READY && -z $STATELESS ]]; then
    install -d -m 711 "${SLOT_READY%/*}"
    touch "$SLOT_READY"
    sync --file-system "$SLOT_READY"
  fi
  sync --file-system "$1"
}

# discard RELEASE: undoes `stage`.
discard() {
  rm -rf "$1"
  put_early_files "$PREVIOUS"
  run_hooks "$PREVIOUS" CLEAN || true
}

# Keeps the last releases, and the last of each of the last versions, so that rotations push no version out.
forget_old_releases() {
  local folder version count=0 versions=()
  for folder in $(kept_releases); do
    version=$(version_of "$folder")
    count=$((count + 1))
    if [[ $version ]] && ((${#versions[@]} < KEEP)) && ! contains "$version" "${versions[@]}"; then
      versions+=("$version")
    elif ((count > KEEP)); then
      rm -rf "$folder"
    fi
  done
}
