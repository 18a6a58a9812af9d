#!/bin/bash
# The library of every script on a host. slot-lib.sh adds what concerns a slot, and job-lib.sh what only jobs need.
#
# Inputs: CROFT_FACTS, which is set where the croft command reads the output, and CROFT_PROGRESS, a file that a job's caller follows.
set -euo pipefail

fail() {
  echo "$*" >&2
  exit 1
}

# fact KIND FIELD...: a line for the croft command to read, or else for a person.
fact() {
  local IFS=$'\t'
  if [[ ${CROFT_FACTS:-} ]]; then echo "fact$IFS$*"; else echo "${*:2}"; fi
}

# trouble CHECK CAUSE COMMAND: a fact that becomes an alert, and so leaves the host. CAUSE must hold no secret and nothing of a
# visitor's, which rules out a program's own errors. COMMAND is the croft command to run next, with {} for the service.
trouble() { [[ -z ${CROFT_FACTS:-} ]] || fact trouble "$1" "${2//[$'\t\n']/ }" "$3"; }

# progress TEXT: shows at once, where a job's output shows only at its end. It must hold no secret.
progress() { [[ -z ${CROFT_PROGRESS:-} ]] || echo "croft-progress $1" >>"$CROFT_PROGRESS"; }

# contains WORD LIST...
contains() {
  local item
  for item in "${@:2}"; do [[ $item != "$1" ]] || return 0; done
  return 1
}

# Runs a command and sets `status`. Under `if` or `||`, bash would ignore the failures inside it, and so neither may stand
# before any function that calls this.
attempt() {
  set +e
  (
    set -e
    "$@"
  )
  # shellcheck disable=SC2034 # The caller reads it.
  status=$?
  set -e
}

# within SECONDS COMMAND...: tries until the command succeeds.
within() {
  local deadline=$((SECONDS + $1))
  until "${@:2}"; do
    ((SECONDS < deadline)) || return 1
    sleep 0.25
  done
}

# in_turn NAME COMMAND...: for what the slots of a server share, such as `apt`, or the `base` with its firewall and proxy.
in_turn() { flock --close "/run/croft-turn.$1" "${@:2}"; }

# same_file FILE PATH MODE, where a mode may have a colon and a group after it.
same_file() {
  cmp --silent "$1" "$2" && [[ $(stat --format %a:%G "$2") =~ ^"$3"(:|$) ]]
}

# put FILE PATH MODE: no reader, and no crash, sees half a file.
put() {
  install -D -m "${3%:*}" "$1" "$2.croft-new"
  [[ $3 != *:* ]] || chgrp "${3#*:}" "$2.croft-new"
  sync "$2.croft-new"
  mv --force "$2.croft-new" "$2"
}

# A line of curl's config, which keeps a secret out of its arguments.
curl_setting() {
  local value=${2//\\/\\\\}
  printf '%s = "%s"\n' "$1" "${value//\"/\\\"}"
}

# The bytes that can be used in a folder, and still leave a tenth of its file system.
room_in() { df --block-size 1 --output=avail,size "$1" | awk 'NR == 2 { printf "%.0f\n", $1 - $2 / 10 }'; }

# cause_of_end UNIT: what its own script has noted of why it last ended, to follow its exit status.
cause_of_end() { cat "/run/$1.cause" 2>/dev/null || true; }

meminfo() { awk -v key="$1:" '$1 == key { printf "%.0f\n", $2 * 1024 }' /proc/meminfo; }

control_group_of() { sed --quiet 's/^0:://p' "/proc/$1/cgroup"; }

# The bytes that the control groups on standard input use. A page that several processes map, as with PostgreSQL's buffers,
# is divided among them. The file cache does not count. Processes may end meanwhile.
memory_of() {
  local group
  grep '^/.' | while read -r group; do find "/sys/fs/cgroup$group" -name cgroup.procs -exec cat {} +; done |
    sort --unique | sed 's|.*|/proc/&/smaps_rollup|' | xargs --no-run-if-empty cat |
    awk '$1 == "Pss:" { sum += $2 } END { printf "%.0f\n", sum * 1024 }'
}

is_installed() { [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

apt_get() { DEBIAN_FRONTEND=noninteractive in_turn apt apt-get --yes -o DPkg::Lock::Timeout=300 -o Dpkg::Options::=--force-confold "$@"; }
