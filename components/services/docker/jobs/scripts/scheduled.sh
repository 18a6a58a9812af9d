#!/bin/bash
# Runs a service's scheduled jobs, and tells how they went.
#
#   $SLOT_STATE/jobs/NAME.begun   the run that has yet to end: its start, and its invocation's id
#   $SLOT_STATE/jobs/NAME.last    the last that has ended: its start, id, end, result and problem
#   $SLOT_STATE/jobs/NAME.fired   when the timer last started it
#
# Inputs: the name of a function below, and that of a job. Each job has its command in job-NAME.json, and in job-NAME.env:
#   SCHEDULE, CALENDARS   when it runs, for people and for systemd
#   TIMEOUT, GRACE        how long it may take, and then has to end, in seconds
# From systemd: INVOCATION_ID and, once the timer has started it, TRIGGER_TIMER_REALTIME_USEC
# shellcheck source=../../scripts/volumes.sh
source "${BASH_SOURCE%/*}/volumes.sh"
shopt -s nullglob inherit_errexit

RECORDS=$SLOT_STATE/jobs
LATE_SECONDS=120

choose() {
  job=$1 name=$SLOT-run-job@$1 container=$SLOT-run-job-$1
  [[ -f $FILES$SLOT_SETTINGS/job-$job.env ]] || fail "This host has no job \"$job\". Run \`pulumi up\`."
  # shellcheck source=/dev/null
  source "$FILES$SLOT_SETTINGS/job-$job.env"
}

is_under_way() { [[ $(systemctl show --value --property ActiveState "$name.service") == *activating ]]; }

# record begun|last|fired FIELD...
record() {
  mkdir -p "$RECORDS"
  echo "${*:2}" >"$RECORDS/$job.new"
  sync "$RECORDS/$job.new"
  mv "$RECORDS/$job.new" "$RECORDS/$job.$1"
}

# Sets `began`, `id`, `ended`, `result` and `problem` for the last run that has ended, and `since` for one that has not.
recall() {
  local begun=$RECORDS/$job.begun running_id
  began='' id='' ended='' result='' problem='' since=''
  [[ ! -e $begun ]] || read -r since running_id <"$begun" || true
  is_under_way && running=yes || running=
  [[ ! -e $RECORDS/$job.last ]] || read -r began id ended result problem <"$RECORDS/$job.last"
  [[ $since && $running_id != "$id" ]] || { since= && return; }
  id=$running_id
  [[ -z $running ]] || return 0
  began=$since ended=$since since='' result=interrupted problem="was interrupted, such as by a reboot."
}

create() {
  with_volumes <"$FILES$SLOT_SETTINGS/container.json" |
    jq --slurpfile command "$FILES$SLOT_SETTINGS/job-$job.json" '.Cmd = $command[0] | .HostConfig.Init = true' |
    create_container "$container" "$(<"$OWN_RELEASE/image")"
}

# Sets `result` and `problem`.
execute() {
  local status=0 stopped='' started=$SECONDS
  timeout --foreground --kill-after "$GRACE" "$TIMEOUT" docker start --attach "$container" &
  trap 'stopped=yes; kill $!' TERM
  wait $! || status=$?
  wait
  if [[ $stopped ]]; then
    result=interrupted problem="was stopped, such as by a reboot or a restore."
  elif ((status == 0)); then
    result=ok problem=
  elif ((SECONDS - started >= TIMEOUT)); then
    result=timeout problem="was stopped after $TIMEOUT seconds, which is its timeout."
  else
    result=failed problem="exited with status $status$(memory_note "$container")."
  fi
}

# A start by hand is told of the timer's last start too.
is_timed() {
  local fired=${TRIGGER_TIMER_REALTIME_USEC:-}
  [[ $fired && $fired != "$(cat "$RECORDS/$job.fired" 2>/dev/null)" ]] && record fired "$fired"
}

run() {
  local good began=$EPOCHSECONDS result=failed problem="could not create its container."
  # A timer with a new schedule would make up for a time that had passed before it got that schedule.
  if is_timed && (($(due_after "$(scheduled_at)") > began)); then return; fi
  record begun "$began" "$INVOCATION_ID"
  # It waits for a release or a restore, and then has the image and the variables of the last release that has passed.
  exec 8>"$SLOT_LOCK"
  flock --shared 8
  good=$(release_at good)/files
  if [[ ! -f $good$SLOT_SETTINGS/job-$job.env ]]; then
    rm "$RECORDS/$job.begun"
    return
  fi
  if bash "$good$SLOT_SCRIPTS/scheduled.sh" create "$job"; then
    # A backup has paused the containers that write to the data.
    while systemctl is-active --quiet "$SLOT-resume.timer"; do sleep 1; done
    exec 8>&-
    execute
  fi
  docker rm --force --volumes "$container" &>/dev/null || true
  record last "$began" "$INVOCATION_ID" "$EPOCHSECONDS" "$result" "$problem"
  rm --force "$RECORDS/$job.begun"
  [[ -z $problem ]] || echo "croft: The job $problem"
  # The journal cannot tell which run a line is from once the unit has ended.
  journalctl --sync
  [[ -z $problem ]]
}

scheduled_at() { stat --format %Y "/etc/systemd/system/$name.timer"; }

# due_after TIME: the next time in its schedule.
due_after() {
  TZ=UTC systemd-analyze calendar --base-time "@$1" "${CALENDARS[@]}" | sed --quiet '/never/d; s/^ *Next elapse: //p' |
    date --file - +%s | sort --numeric-sort | sed --quiet 1p
}

report() {
  local file scheduled due next
  for file in "$FILES$SLOT_SETTINGS"/job-*.env; do
    file=${file##*/job-}
    choose "${file%.env}"
    recall
    problem=${problem:+Its last run $problem} scheduled=$(scheduled_at)
    due=$(due_after "$((${ended:-0} > scheduled ? ended : scheduled))")
    if [[ $since ]] && ((EPOCHSECONDS > since + TIMEOUT + GRACE + LATE_SECONDS)); then
      result=overdue problem="It is still running, although its timeout has passed."
    elif [[ -z $running ]] && ((EPOCHSECONDS > due + LATE_SECONDS)); then
      result=overdue problem="It was due at $(date --utc --date "@$due" +%FT%TZ), and has not run."
    fi
    next=$due
    ((due > EPOCHSECONDS)) || next=$(due_after "$EPOCHSECONDS")
    fact job "$job" "$SCHEDULE" "${result:-pending}" "$began" "$ended" "$since" "$next" "$problem"
    [[ -z $problem ]] || trouble "job:$job" "The job $job has a problem. $problem" "jobs logs {} $job"
  done
}

# Waits for the runs that have begun, which may have passwords that are about to be revoked.
drain() {
  local file
  for file in "$RECORDS"/*.begun; do
    job=${file##*/} job=${job%.begun} name=$SLOT-run-job@$job
    is_under_way || continue
    echo "notice: The old passwords and keys were kept until the job $job had ended."
    id=$(systemctl show --value --property InvocationID "$name.service")
    while is_under_way && [[ $(systemctl show --value --property InvocationID "$name.service") == "$id" ]]; do sleep 1; done
  done
}

entries() {
  journalctl --sync
  journalctl --quiet --all --output json --output-fields MESSAGE "_SYSTEMD_INVOCATION_ID=$id" "$@"
}

# That of the run that is under way, or else of the last.
output() {
  recall
  [[ $id ]] || fail "It has not run on this host yet."
  entries
}

now() {
  local before starter cursor
  recall
  [[ -z $running ]] || fail "It is running already, and never runs twice at once. \`croft jobs logs\` shows its output."
  before=$id cursor=$(mktemp)
  systemctl start "$name.service" &>/dev/null &
  starter=$!
  while true; do
    kill -0 "$starter" 2>/dev/null || starter=
    recall
    [[ $id == "$before" ]] || entries --cursor-file "$cursor"
    [[ $starter ]] || break
    sleep 0.5
  done
  rm --force "$cursor"
  [[ $id != "$before" ]] || fail "It could not start. \`croft status\` may say why."
  [[ -z $problem ]] || exit 1
}

(($# < 2)) || choose "$2"
"$1"
