#!/bin/bash
# Stages a release, switches to it and checks it. If it fails, the last good one is put back.
#
#   /var/lib/croft/releases/N   a release: its files, its settings, and what its prepare hook left there
#   /var/lib/croft/current      the release whose files are in place
#   /var/lib/croft/good         the last release that passed its check
#   /var/lib/croft/originals    the files that a release has replaced, such as a package's
# shellcheck source=/dev/null
source lib.sh

KEEP=5
LINK_SECONDS=15

# Runs a command and sets `status`. Under `if` or `||`, bash would ignore the failures inside it.
attempt() {
  set +e
  (
    set -e
    "$@"
  )
  status=$?
  set -e
}

link() {
  ln --symbolic --force --no-target-directory "$1" "$ROOT/$2"
  sync "$ROOT"
}

hook() {
  [[ ! -f $1/files$2 ]] || RELEASE=$1 PREVIOUS=$previous DEPLOYED_BEFORE=$DEPLOYED_BEFORE bash "$1/files$2"
}

is_noted() { [[ -e $ROOT/originals$1 || -L $ROOT/originals$1 || -e $ROOT/originals$1.croft-none ]]; }

# keep_originals RELEASE PATH...: notes what is at each path that the release does not have, before another puts a file there.
keep_originals() {
  local path known
  mapfile -t known < <(listed "$1" PATHS)
  for path in "${@:2}"; do
    if [[ $path == *croft* ]] || contains "$path" "${known[@]}" || is_noted "$path"; then continue; fi
    mkdir -p "$ROOT/originals${path%/*}"
    if [[ -f $path ]]; then cp --archive "$path" "$ROOT/originals$path"; else touch "$ROOT/originals$path.croft-none"; fi
  done
}

take_back() {
  if [[ -e $ROOT/originals$1 || -L $ROOT/originals$1 ]]; then
    mv --force "$ROOT/originals$1" "$1"
  else
    rm --force "$1" "$ROOT/originals$1.croft-none"
  fi
}

# put_apt_files RELEASE: packages may come from a source that the release itself adds. Files that it lacks are removed.
put_apt_files() {
  local i
  for i in "${!PATHS[@]}"; do
    [[ ${PATHS[i]} == /etc/apt/* ]] || continue
    if [[ ! -f $1/files${PATHS[i]} ]]; then
      if is_noted "${PATHS[i]}" || [[ ${PATHS[i]} == *croft* ]]; then take_back "${PATHS[i]}"; fi
    elif ! cmp --silent "$1/files${PATHS[i]}" "${PATHS[i]}"; then
      put "$1/files${PATHS[i]}" "${PATHS[i]}" "${MODES[i]}"
    fi
  done
}

# Where the state has not heard of a rollback, it still asks for the image that was left.
respect_rollback() {
  local left
  [[ -z ${ROLLBACK:-} && -f files$IMAGE_FILE ]] || return 0
  left=$(listed "$previous" HELD_BACK)
  [[ $left == "$(<"files$IMAGE_FILE")" ]] || return 0
  image_of "$previous" >"files$IMAGE_FILE"
  printf 'HELD_BACK=%q\n' "$left" >>job.env
  echo "notice: It stays on $(image_of "$previous"), as it was rolled back from $left. Run \`pulumi refresh\` to record that."
}

stage_files() {
  local mode i some
  install -d "$release"
  for mode in $(printf '%s\n' "${MODES[@]%:*}" | sort --unique); do
    some=()
    for i in "${!PATHS[@]}"; do [[ ${MODES[i]%:*} != "$mode" ]] || some+=("files${PATHS[i]}"); done
    chmod "$mode" "${some[@]}"
  done
  cp --archive files "$release"
}

prepare() {
  local i
  # A rollback is for an emergency, in which a link may well be dead.
  if [[ -z ${ROLLBACK:-} ]]; then
    private_network raise
    check_links "files$LINK_PORTS" "$LINK_SECONDS"
  fi
  for i in "${MASKED[@]}"; do ln --symbolic --force /dev/null "/etc/systemd/system/$i"; done
  for i in "${PATHS[@]}"; do [[ $i != /etc/apt/* ]] || keep_originals "$previous" "$i"; done
  put_apt_files .
  install_packages "${PACKAGES[@]}"
  respect_rollback
  stage_files
  cp job.env "$release/release.env"
  for i in "${PREPARE[@]}"; do hook "$release" "$i"; done
  if mountpoint --quiet "${DATA_READY%/*/*}" && [[ ! -e $DATA_READY ]]; then
    install -d -m 711 "${DATA_READY%/*}"
    touch "$DATA_READY"
    sync --file-system "$DATA_READY"
  fi
  sync --file-system "$release"
}

# Stops the units and removes the files that only the outgoing release has. Units that read those files join `restart`.
retire() {
  local unit i files readers
  [[ $1 ]] || return 0
  for unit in $(listed "$1" UNITS); do
    contains "$unit" "${UNITS[@]}" && continue
    systemctl disable --quiet --now "$unit" || true
    systemctl reset-failed "$unit" 2>/dev/null || true
  done
  mapfile -t files < <(listed "$1" PATHS)
  mapfile -t readers < <(listed "$1" RESTARTS)
  for i in "${!files[@]}"; do
    contains "${files[i]}" "${PATHS[@]}" && continue
    take_back "${files[i]}"
    unit=${readers[i]}
    [[ -z $unit || $(systemctl is-active "$unit") == inactive ]] || restart+=("$unit")
  done
}

# Starts the release's units, and restarts those that are named. One that is not the release's stays off if it was
# stopped, but not if it has failed: the file that is being replaced may be why.
start_units() {
  local unit
  for unit in "${UNITS[@]}"; do
    if contains "$unit" "$@"; then
      afresh restart "$unit"
    elif systemctl is-failed --quiet "$unit"; then
      afresh start "$unit"
    else
      systemctl start "$unit"
    fi
  done
  for unit in $(printf '%s\n' "$@" | sort --unique); do
    contains "$unit" "${UNITS[@]}" && continue
    if systemctl is-failed --quiet "$unit"; then afresh restart "$unit"; else afresh try-restart "$unit"; fi
  done
}

are_enabled_as_written() {
  [[ $(systemctl show --value --property NeedDaemonReload,UnitFileState "${UNITS[@]}" | sort --unique | xargs) == "enabled no" ]]
}

runs_of() {
  (($# == 0)) || systemctl show --value --property InvocationID "$@"
}

# Puts a release in place, restarts the units whose files change, and checks the result.
activate() {
  local outgoing i unit restart=() reload=$interrupted before started since
  # shellcheck source=/dev/null
  source "$1/release.env"
  outgoing=$(readlink -e "$ROOT/current" || true)
  retire "$outgoing"
  keep_originals "$outgoing" "${PATHS[@]}"
  link "$1" current
  for i in "${!PATHS[@]}"; do
    same_file "$1/files${PATHS[i]}" "${PATHS[i]}" "${MODES[i]}" && continue
    put "$1/files${PATHS[i]}" "${PATHS[i]}" "${MODES[i]}"
    restart+=("${RESTARTS[i]}")
    [[ ${PATHS[i]} != */systemd/* ]] || reload=yes
  done
  # A switch that was cut short may have put files in place and restarted nothing.
  [[ -z $interrupted ]] || restart+=("${UNITS[@]}")

  # A reload is slow, and most releases change no unit.
  [[ $outgoing && $(listed "$outgoing" PATHS) == "$(listed "$1" PATHS)" ]] || reload=yes
  if [[ $reload ]] || ! are_enabled_as_written; then
    systemctl enable --quiet --no-reload "${UNITS[@]}"
    systemctl daemon-reload
  fi
  before=$(runs_of "${WATCHED[@]}")
  start_units "${restart[@]}"
  started=$(runs_of "${WATCHED[@]}") since=$SECONDS

  hook "$1" "$CHECK"
  if [[ $started != "$before" ]]; then
    while ((SECONDS < since + MIN_HEALTHY_SECONDS)); do sleep 1; done
    [[ $(runs_of "${WATCHED[@]}") == "$started" ]] ||
      fail "One of ${WATCHED[*]} did not keep running for $MIN_HEALTHY_SECONDS seconds."
  fi
  for unit in "${UNITS[@]}"; do systemctl is-active --quiet "$unit" || fail "$unit is not running."; done
}

# The units that the switch has left down or restarting. Where there is none, it was the check that failed, and so those
# that it started or restarted.
suspects() {
  local unit down=() changed=()
  for unit in "${UNITS[@]}"; do
    [[ $(journalctl --quiet --since "@$began" --lines 1 "UNIT=$unit") ]] || continue
    changed+=("$unit")
    systemctl is-active --quiet "$unit" && [[ $(systemctl show --value --property NRestarts "$unit") -eq 0 ]] || down+=("$unit")
  done
  if ((${#down[@]})); then echo "${down[@]}"; else echo "${changed[@]}"; fi
}

# What the suspects have written since they were started. The run that the release ended has served visitors, and the
# proxy's errors quote their requests, so those are left out.
report_logs() {
  local unit entry
  journalctl --sync
  for unit in $(suspects); do
    [[ $unit != croft-proxy.service ]] || ! systemctl is-active --quiet "$unit" || continue
    journalctl --quiet --since "@$began" --lines 400 --all --output json "_SYSTEMD_UNIT=$unit" \
      --output-fields MESSAGE,_SYSTEMD_INVOCATION_ID | { grep --invert-match --fixed-strings --file outgoing-runs || true; } |
      while read -r entry; do fact log "$unit" "$entry"; done
  done
}

roll_back() {
  if [[ -z $previous ]]; then
    rm --force "$ROOT/current"
    systemctl stop "${UNITS[@]}" || true
    echo "There is no earlier release, so the service is stopped."
    return
  fi
  attempt activate "$previous" &>rollback.log
  if ((status == 0)); then
    echo "The previous release is serving again."
  else
    echo "The previous release is back in place, but is not healthy either. $(tail --lines 1 rollback.log)"
  fi
}

# Keeps the last releases, and the last of each of the last images, so that rotations push no image out.
forget_old_releases() {
  local folder image count=0 images=()
  for folder in $(kept_releases); do
    image=$(image_of "$folder")
    count=$((count + 1))
    if [[ $image ]] && ((${#images[@]} < KEEP)) && ! contains "$image" "${images[@]}"; then
      images+=("$image")
    elif ((count > KEEP)); then
      rm -rf "$folder"
    fi
  done
}

discard() {
  rm -rf "$release"
  put_apt_files "$previous"
  hook "$previous" "$CLEAN" || true
}

is_this_server || fail "This is not server $SERVER_ID. Run \`pulumi up --refresh\`."

install -d -m 700 "$ROOT" "$ROOT/releases"
previous=$(readlink -e "$ROOT/good" || true)
interrupted=
[[ $(readlink -e "$ROOT/current" || true) == "$previous" ]] || interrupted=yes
number=$(($(cat "$ROOT/last-number" 2>/dev/null || true) + 1))
echo "$number" >last-number
put last-number "$ROOT/last-number" 600
release=$ROOT/releases/$number

attempt prepare &>prepare.log
grep '^notice: ' prepare.log || true
if ((status != 0)); then
  grep --invert-match '^notice: ' prepare.log | tail --lines 24 || true
  discard
  fail "Nothing was switched."
fi

runs_of "${UNITS[@]}" | { grep . || true; } >outgoing-runs
began=$(date +%s.%6N)
attempt activate "$release"
if ((status != 0)); then
  report_logs || true
  roll_back
  discard
  exit 1
fi
link "$release" good
hook "$release" "$FINISH" || true
forget_old_releases
hook "$release" "$CLEAN" || true
report_image
