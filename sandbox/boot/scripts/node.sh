#!/bin/bash
# node.sh FOLDER NAME KUBELET: runs containerd and the kubelet, in mount, process and cgroup namespaces of their own.
# When its input closes, which the kernel sees to even if the sandbox is killed outright, it ends them and their pods.
set -euo pipefail
umask 022

# The first process of those namespaces.
if [[ $1 == --inside ]]; then
  cd "$2"
  umount --recursive /sys/fs/cgroup
  mount -t sysfs sysfs /sys
  if [[ $(wc --lines </proc/self/cgroup) == 1 ]]; then
    mount -t cgroup2 cgroup2 /sys/fs/cgroup
    # A cgroup that hands controllers down can hold no process.
    mkdir /sys/fs/cgroup/init
    echo 1 >/sys/fs/cgroup/init/cgroup.procs
    sed 's/[^ ]\+/+&/g' /sys/fs/cgroup/cgroup.controllers >/sys/fs/cgroup/cgroup.subtree_control
  else
    mount -t tmpfs tmpfs /sys/fs/cgroup
    while IFS=: read -r _ controllers _; do
      [[ $controllers ]] || continue
      mkdir "/sys/fs/cgroup/${controllers#name=}"
      mount -t cgroup -o "${controllers/name=/none,name=}" cgroup "/sys/fs/cgroup/${controllers#name=}"
    done </proc/self/cgroup
  fi
  mount -t tmpfs tmpfs /run
  mkdir -p /run/node lib log
  mount --no-canonicalize --bind . /run/node
  touch /run/kubelet-program
  mount --bind "$3" /run/kubelet-program
  mount --bind /run/node/lib /var/lib
  mount --bind /run/node/log /var/log
  # The kubelet would change these for the whole machine, so it gets files in their place.
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    file=$(mktemp -p /run)
    echo "${setting#*=}" >"$file"
    mount --bind "$file" "/proc/sys/${setting%=*}"
  done
  mount --bind /dev/null /dev/kmsg
  mount --make-rshared /
  # No pod of an earlier run holds its address any more.
  rm -rf /var/lib/cni

  containerd --config /run/node/containerd.toml &
  until [[ -S /run/containerd/containerd.sock ]]; do
    kill -0 $!
    sleep 0.1
  done
  /run/kubelet-program --config /run/node/kubelet.json --kubeconfig /run/node/kubeconfig --hostname-override sandbox \
    --node-ip "$NODE_IP" &
  wait -n
  exit 1
fi

folder=$1 name=$2
exec 9>"$folder/lock"
flock --timeout 60 9

# With version 1, one below this process's own in each hierarchy, so that its limits hold for the pods too.
cgroups=()
while IFS=: read -r _ controllers own; do
  [[ -z $controllers ]] || cgroups+=("/sys/fs/cgroup/${controllers#name=}${own%/}/$name")
done </proc/self/cgroup
((${#cgroups[@]})) || cgroups=("/sys/fs/cgroup/$name")

remove() {
  local cgroup
  for cgroup in "${cgroups[@]}"; do
    for _ in {1..200}; do
      [[ -d $cgroup ]] || break
      find "$cgroup" -depth -type d -delete 2>/dev/null || sleep 0.1
    done
  done
}

trap 'kill -KILL "${node:-}" 2>/dev/null || true; remove' EXIT
trap '' PIPE
remove
(
  for cgroup in "${cgroups[@]}"; do
    mkdir "$cgroup"
    for file in cpuset.cpus cpuset.mems; do
      [[ ! -e $cgroup/tasks || ! -e $cgroup/$file ]] || cat "$cgroup/../$file" >"$cgroup/$file"
    done
    echo "$BASHPID" >"$cgroup/cgroup.procs"
  done
  exec unshare --mount --cgroup --uts --ipc --pid --fork --kill-child --mount-proc bash "$0" --inside "$folder" "$3"
) </dev/null 9>&- &
node=$!
while kill -0 "$node" 2>/dev/null; do
  read -r -t 1 || (($? > 128)) || break
done
