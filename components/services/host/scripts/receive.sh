#!/bin/bash
# The one command that Croft sends. It unpacks a job from standard input into memory, runs it and removes it.
# Each line is a path and its content in base64, and a lone dot ends the job.
set -euo pipefail
umask 077
folder=$(mktemp -d /run/croft-job.XXXXXX)
trap 'rm -rf "$folder"' EXIT
cd "$folder"

# A stream that ends before the dot fails the read, so half a job never runs.
while true; do
  read -r path content
  [[ $path != . ]] || break
  [[ $path != */* || -d ${path%/*} ]] || mkdir -p "${path%/*}"
  base64 --decode <<<"$content" >"$path"
done

# The job writes to a file, so that a lost connection cannot stop it halfway through a switch.
umask 022
status=0
turn=(flock --close /run/croft-job.lock)
[[ ! -e read-only ]] || turn=()
"${turn[@]}" bash job.sh </dev/null >output 2>&1 || status=$?
cat output
exit "$status"
