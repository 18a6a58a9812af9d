#!/bin/bash
# keep.sh LOCK NAME: makes the guests' cgroup and prints its path. When its input closes, which the kernel sees to even
# if the sandbox is killed outright, it ends all that is in the cgroup and removes it. The lock keeps the next run from
# the disks until then.
set -euo pipefail
exec 9>"$1"
flock --timeout 60 9
hierarchy=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET)
cgroup=$hierarchy/$2

remove() {
  [[ -d $cgroup ]] || return 0
  echo 1 >"$cgroup/cgroup.kill"
  while grep -q 'populated 1' "$cgroup/cgroup.events"; do sleep 0.05; done
  find "$cgroup" -depth -type d -delete
}

trap remove EXIT
trap '' PIPE
remove
mkdir "$cgroup"
echo "$cgroup"
cat >/dev/null
