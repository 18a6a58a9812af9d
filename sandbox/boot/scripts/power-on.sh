#!/bin/bash
# power-on.sh FOLDER CGROUP NAME INTERFACE: boots the guest whose disk is in FOLDER. It runs in a mount namespace of its
# own, so its mounts end with the guest.
set -euo pipefail
umask 022
cgroup=$2 name=$3 interface=$4
cd "$1"

# What systemd made in an earlier boot would keep this one from starting.
if [[ -d $cgroup ]]; then find "$cgroup" -depth -type d -delete; fi
mkdir "$cgroup"
echo $$ >"$cgroup/cgroup.procs"

# Fixed paths, as a comma in the user's own would be read as a separator.
mount -t tmpfs tmpfs /run
mkdir /run/{disk,image,root,devices}
mount --bind . /run/disk
mount --bind image/ /run/image
mount --bind "../../devices/${PWD##*/}" /run/devices
cd /run/disk
# A guest's power cut loses nothing that this machine's kernel holds, so its syncs need not reach the disk. Such a mount
# leaves a mark that would refuse the next.
rm -rf work/work/incompat/volatile
mount -t overlay overlay -o lowerdir=/run/image,upperdir=upper,workdir=work,volatile /run/root
umount --recursive /sys/fs/cgroup
mount -t cgroup2 cgroup2 /sys/fs/cgroup

# Docker's storage cannot sit on an overlay, hence its two binds.
SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1 exec systemd-nspawn --boot --directory=/run/root --machine="$interface" \
  --hostname="$name" --register=no --keep-unit --link-journal=no --resolv-conf=off --timezone=off --console=read-only \
  --private-network --network-veth-extra="$interface:eth0" \
  --bind=/run/disk/docker:/var/lib/docker --bind=/run/disk/containerd:/var/lib/containerd \
  --bind-ro=/run/devices:/dev/disk/by-id --capability=CAP_IPC_LOCK --system-call-filter='@keyring bpf'
