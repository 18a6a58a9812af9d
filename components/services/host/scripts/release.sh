#!/bin/bash
# Stages a release, switches to it and checks it. If it fails, the last good one is put back.
#
#   /var/lib/croft/releases/N   a release: its files, its settings, and what its prepare hook left there
#   /var/lib/croft/current      the release whose files are in place
#   /var/lib/croft/good         the last release that passed its check
# shellcheck source=/dev/null
source lib.sh

ROOT=/var/lib/croft
KEEP=5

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

# listed RELEASE ARRAY: one of a release's lists, a line each.
listed() (
  [[ $1 ]] || exit 0
  # shellcheck source=/dev/null
  source "$1/release.env"
  local -n list=$2
  printf '%s\n' "${list[@]}"
)

hook() {
  [[ ! -f $1/files$2 ]] || RELEASE=$1 PREVIOUS=$previous DEPLOYED_BEFORE=$DEPLOYED_BEFORE bash "$1/files$2"
}

install_packages() {
  local unit package missing=()
  for unit in "${MASKED[@]}"; do ln --symbolic --force /dev/null "/etc/systemd/system/$unit"; done
  for package in "${PACKAGES[@]}"; do
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  export DEBIAN_FRONTEND=noninteractive
  {
    apt-get update || true
    apt-get --yes -o DPkg::Lock::Timeout=300 -o Dpkg::Options::=--force-confold install "${missing[@]}"
  } &>apt.log || fail "$(tail --lines 20 apt.log)"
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
  install_packages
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

# Stops the units and removes the files that only the outgoing release has.
retire() {
  local item
  for item in $(listed "$1" UNITS); do
    contains "$item" "${UNITS[@]}" || systemctl disable --quiet --now "$item" || true
  done
  for item in $(listed "$1" PATHS); do
    contains "$item" "${PATHS[@]}" || rm --force "$item"
  done
}

are_enabled_as_written() {
  [[ $(systemctl show --value --property NeedDaemonReload,UnitFileState "${UNITS[@]}" | sort --unique | xargs) == "enabled no" ]]
}

# Puts a release in place, restarts the units whose files change, and checks the result.
activate() {
  local outgoing i unit restart=() reload=$interrupted
  # shellcheck source=/dev/null
  source "$1/release.env"
  outgoing=$(readlink -e "$ROOT/current" || true)
  retire "$outgoing"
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
  for unit in "${UNITS[@]}"; do
    if contains "$unit" "${restart[@]}"; then systemctl restart "$unit"; else systemctl start "$unit"; fi
  done
  for unit in $(printf '%s\n' "${restart[@]}" | sort --unique); do
    contains "$unit" "${UNITS[@]}" || systemctl try-restart "$unit"
  done

  hook "$1" "$CHECK"
  for unit in "${UNITS[@]}"; do systemctl is-active --quiet "$unit" || fail "$unit is not running."; done
}

show_logs() {
  local unit lines
  journalctl --sync
  for unit in "${UNITS[@]}"; do
    lines=$(journalctl --quiet --unit "$unit" --since "@$began" --lines 40 --output cat)
    [[ -z $lines ]] || printf '\n--- %s\n%s\n' "$unit" "$lines"
  done
  echo
}

roll_back() {
  if [[ -z $previous ]]; then
    rm --force "$ROOT/current"
    systemctl stop "${UNITS[@]}" || true
    echo "There is no earlier release, so the service is stopped."
    return
  fi
  attempt activate "$previous"
  if ((status == 0)); then
    echo "The previous release is serving again."
  else
    echo "The previous release is back in place, but is not healthy either."
  fi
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

attempt prepare
if ((status != 0)); then
  rm -rf "$release"
  fail "Nothing was switched."
fi

began=$(date +%s.%6N)
attempt activate "$release"
if ((status != 0)); then
  show_logs || true
  roll_back
  rm -rf "$release"
  exit 1
fi
link "$release" good
hook "$release" "$FINISH" || true

find "$ROOT/releases" -mindepth 1 -maxdepth 1 | sort --version-sort | head --lines "-$KEEP" | xargs --no-run-if-empty rm -rf
