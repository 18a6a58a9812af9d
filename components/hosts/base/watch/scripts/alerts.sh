#!/bin/bash
# Turns the problems that each round finds into few messages: one when a problem has lasted, reminders, and one when it is over.
# A problem's id is its server, its service and its check, with spaces between.
#
# Input, from alerts.env: REMIND_SECONDS
source webhooks.sh

# For how many rounds a problem must last. These may pass by themselves, as during the reboot of a server at a link's end.
declare -A ROUNDS_BEFORE_ALERT=([health]=3 [link]=3 [server]=3 [network]=3 [backup]=3 [reboot]=3 [checks]=3 [busy]=65)
# These do not stop the heartbeat, and have one reminder a day at most.
WARNINGS=(reboot memory busy)
DAY=86400
# A problem is over once it has been away for this many rounds: more for each time that it has come back within FLAP_SECONDS.
CALM_ROUNDS=(2 8 30 60)
FLAP_SECONDS=7200
# The state is in memory, so that a full disk can be reported. This copy is for the next boot.
KEPT=$BASE_STATE/alerts

# By id. `found` has this round's cause and command, and `streak` counts the rounds that disagree with what was last said.
declare -A found=() streak=() last=() began=() told=() ended=() flaps=()
# By service, and by server.
# shellcheck disable=SC2034 # peers.sh reads them.
declare -A paused=() answered=()

load_alerts() {
  local file
  for file in "$ROUND/state" "$KEPT"; do
    # shellcheck source=/dev/null
    [[ ! -e $file ]] || { source "$file" && break; }
  done
  # shellcheck source=/dev/null
  [[ ! -e $ROUND/streaks ]] || source "$ROUND/streaks"
}

declarations() {
  local name
  for name; do
    local -n map=$name
    echo "$name=(${map[*]@K})"
  done
}

save_alerts() {
  declarations streak >"$ROUND/streaks"
  declarations last began told ended flaps answered waiting >"$ROUND/state.next"
  [[ ! -e $KEPT || ! -e $ROUND/state || $(<"$ROUND/state.next") != "$(<"$KEPT")" ]] || return 0
  attempt put "$ROUND/state.next" "$KEPT" 600 2>/dev/null
  mv "$ROUND/state.next" "$ROUND/state"
}

# note_problem SERVER SERVICE CHECK CAUSE COMMAND: a query in a URL may hold a token, and is left out.
note_problem() {
  local cause=$4
  while [[ $cause =~ \?[^\ ]+ ]]; do cause=${cause/"${BASH_REMATCH[0]}"/}; done
  found["$1 $2 $3"]=${cause:0:1000}$'\t'${5//'{}'/$2}
}

# A restart is reported at once, as the problem is gone by the next round.
note_restart() {
  local id="$SERVER $1 health"
  echo "Restarting $1, which keeps failing its health check." >&2
  found[$id]=${found[$id]/$'\t'/$' So the server has restarted it.\t'}
  [[ -v "began[$id]" ]] || streak[$id]=${ROUNDS_BEFORE_ALERT[health]}
}

pause_alerts() { paused[$1]=yes; }

# Those of the server itself go on.
is_paused() { [[ $1 == "$SERVER" && -v "paused[$2]" && ! $3 =~ ^(busy|disk:|network|reboot) ]]; }

severity_of() { if contains "${1##* }" "${WARNINGS[@]}"; then echo warning; else echo critical; fi; }

# announce firing|reminder|resolved ID
announce() {
  local server service check
  read -r server service check <<<"$2"
  told[$2]=$EPOCHSECONDS
  post "$1" "$(severity_of "$2")" "$server" "$service" "$check" "${last[$2]%$'\t'*}" "${last[$2]#*$'\t'}" "${began[$2]}"
}

begin_alert() {
  began[$1]=$EPOCHSECONDS last[$1]=${found[$1]}
  flaps[$1]=$((EPOCHSECONDS - ${ended[$1]:-0} < FLAP_SECONDS ? ${flaps[$1]:-0} + 1 : 0))
  unset "streak[$1]"
  announce firing "$1"
}

end_alert() {
  announce resolved "$1"
  ended[$1]=$EPOCHSECONDS
  unset "streak[$1]" "began[$1]" "last[$1]" "told[$1]"
}

continue_alert() {
  local every=$REMIND_SECONDS
  unset "streak[$1]"
  [[ $(severity_of "$1") != warning ]] || every=$((every > DAY ? every : DAY))
  ((EPOCHSECONDS - ${told[$1]} >= every)) || return 0
  last[$1]=${found[$1]}
  announce reminder "$1"
}

advance() {
  local server service check rounds=$((${streak[$1]:-0} + 1)) times=${flaps[$1]:-0}
  read -r server service check <<<"$1"
  ! is_paused "$server" "$service" "$check" || return 0
  streak[$1]=$rounds
  case ${found[$1]:+found}-${began[$1]:+open} in
    found-) ((rounds < ${ROUNDS_BEFORE_ALERT[$check]:-1})) || begin_alert "$1" ;;
    found-open) continue_alert "$1" ;;
    -open) ((rounds < ${CALM_ROUNDS[times]:-${CALM_ROUNDS[-1]}})) || end_alert "$1" ;;
    -) unset "streak[$1]" ;;
  esac
}

# A problem that is away counts as over here, however long its all-clear has to wait.
is_well() {
  local id
  for id in "${!began[@]}"; do [[ -v "streak[$id]" || $(severity_of "$id") == warning ]] || return 1; done
  ((${#waiting[@]} == 0))
}

report_changes() {
  local id
  local -A ids=()
  behind=("${!waiting[@]}")
  for id in "${!found[@]}" "${!began[@]}" "${!streak[@]}"; do ids[$id]=; done
  for id in "${!ids[@]}"; do advance "$id"; done
  save_alerts
  deliver save_alerts
  if is_well; then beat; fi
}
