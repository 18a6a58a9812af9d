#!/bin/bash
# watch.sh round|test. A round checks the server and each of its services, restarts what hangs, and reports what has changed.
#
# Inputs, from job.env:
#   SERVICE          the name of the service that has the server, or of a shared server
#   SHARED_SCRIPTS   the folder that has one for each slot of a shared server
#   METRICS          the file for the node exporter, if that is on
cd "${0%/*}" || exit
source healing.sh
source peers.sh
source metrics.sh
shopt -s nullglob

# Caddy renews a certificate only when a visitor asks for it, and a site may have none for weeks.
visit() {
  local stamp=$ROUND/visited.$1 visited=0
  [[ ! -e $stamp ]] || read -r visited <"$stamp"
  ((EPOCHSECONDS - visited >= 3600)) || return 0
  echo "$EPOCHSECONDS" >"$stamp"
  timeout 5 openssl s_client -connect 127.0.0.1:443 -servername "$1" </dev/null &>/dev/null || true
}

# look NAME FUNCTION: leaves the function's facts in a file. A check that breaks is a problem too.
look() {
  local down=()
  {
    attempt "$2"
    ((status == 0)) || trouble checks "The server's checks stopped early, with status $status." "status {}"
  } >"$ROUND/$1.new"
}

look_at_tenant() {
  # shellcheck source=/dev/null
  source "$1/slot.env"
  look "$2.slot" watch_slot
}

# Sets `subjects`, each a service's name and `.server` or `.slot`. They are checked side by side, as a hung one takes long.
look_at_all() {
  local file name
  subjects=("$SERVICE.server" "$SERVICE.slot")
  look "$SERVICE.server" check_server &
  look "$SERVICE.slot" watch_slot &
  for file in "$SHARED_SCRIPTS"/*/service; do
    read -r name <"$file" || continue
    subjects+=("$name.slot")
    look_at_tenant "${file%/*}" "$name" &
  done
  wait
}

# read_facts SUBJECT: a busy one keeps its last facts, and its alerts stay as they are.
read_facts() {
  local service=${1%.*} facts kind first second third
  facts=$(<"$ROUND/$1.new")
  if [[ $facts == *$'fact\tbusy' ]]; then
    pause_alerts "$service"
    note_problem "$SERVER" "$service" busy "A release or a restore has blocked the service's checks for an hour." "status {}"
    return
  fi
  echo "$facts" >"$ROUND/$1.facts"
  while IFS=$'\t' read -r _ kind first second third _; do
    case $kind in
      trouble) note_problem "$SERVER" "$service" "$first" "$second" "$third" ;;
      restarted) note_restart "$service" ;;
      certificate) ((third == 0)) || visit "$first" ;;
    esac
  done <<<"$facts"
}

round() {
  local subjects subject file
  [[ -d $ROUND ]] || mkdir --mode 700 "$ROUND"
  look_at_all
  load_alerts
  for subject in "${subjects[@]}"; do read_facts "$subject"; done
  for file in "$ROUND"/*.facts; do
    subject=${file##*/}
    contains "${subject%.facts}" "${subjects[@]}" || rm "$file"
  done
  if has_alerts; then
    check_peers
    report_changes
  elif [[ -e $ROUND/undelivered ]]; then
    rm "$ROUND/undelivered"
  fi
  [[ -z $METRICS ]] || write_metrics
}

case ${1:-} in
  round) round ;;
  test) send_test ;;
  *) fail "Usage: watch.sh round|test" ;;
esac
