#!/bin/bash
# The one command that Croft sends. It unpacks a job from standard input into memory, runs it and removes it. A job that
# is sent again, after a lost connection, does not run again: it gets the outcome of the first.
#
#   out  croft-boot ID                  the records of jobs are in memory, so they last as long as this does
#   in   ID SECONDS                     the job, and how long its outcome waits to be collected
#   in   PATH BASE64                    each file, and then a lone dot. The file `lock`, if any, names the lock to hold
#   out  croft-progress TEXT            any number of them, on the connection that began the job
#   out  croft-outcome STATUS BASE64 .  or croft-lost, where the job has begun and has no outcome
#   in   a line                         the outcome has arrived
set -euo pipefail
umask 077
RECORDS=/run/croft-outcomes
folder=$(mktemp -d /run/croft-job.XXXXXX)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

# A stream that ends before the dot fails the read, so half a job never runs.
unpack() {
  local path content
  read -r id seconds
  while true; do
    read -r path content
    [[ $path != . ]] || break
    [[ $path != */* || -d ${path%/*} ]] || mkdir -p "${path%/*}"
    base64 --decode <<<"$content" >"$path"
  done
}

# Output may quote a secret, so it goes even if no one comes for it.
expire() {
  trap - EXIT
  SECONDS=0
  while [[ -e $outcome ]] && ((SECONDS < seconds)); do sleep 1; done
  rm --force "$outcome"
  find "$RECORDS" -type f -mtime +2 -delete
}

# The job writes to a file, so that a lost connection cannot stop it halfway through a switch.
run() {
  local status=0 turn=() follower
  export CROFT_PROGRESS=$folder/.progress
  : >"$CROFT_PROGRESS"
  tail --follow --pid $$ "$CROFT_PROGRESS" </dev/null 2>/dev/null 8>&- &
  follower=$!
  [[ ! -e lock ]] || turn=(flock --close "$(<lock)")
  (umask 022 && exec "${turn[@]}" bash job.sh) </dev/null >output 2>&1 8>&- || status=$?
  kill "$follower" 2>/dev/null || true
  wait "$follower" || true
  echo "croft-outcome $status $(base64 --wrap 0 output) ." >"$outcome"
  expire </dev/null &>/dev/null 8>&- &
}

echo "croft-boot $(</proc/sys/kernel/random/boot_id)"
sed '/^\.$/q' >.packed
unpack <.packed

mkdir -p "$RECORDS"
outcome=$RECORDS/$id.outcome
exec 8>>"$RECORDS/$id"
flock 8
if [[ ! -s $RECORDS/$id ]]; then
  echo begun >&8
  run
fi
exec 8>&-
cd /
rm -rf "$folder"

[[ -f $outcome ]] || { echo croft-lost && exit; }
cat "$outcome"
if read -r _; then rm --force "$outcome"; fi
