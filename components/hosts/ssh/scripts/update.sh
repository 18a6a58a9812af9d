#!/bin/bash
# Upgrades the system's packages, and restarts the service if any changed.
# shellcheck source=/dev/null
source lib.sh

installed() {
  dpkg-query --show --showformat '${db:Status-Status} ${Package} ${Version}\n' | sed --quiet 's/^installed //p' | sort
}

installed >before
export DEBIAN_FRONTEND=noninteractive
{
  apt-get update --error-on=any &&
    apt-get --yes --with-new-pkgs -o DPkg::Lock::Timeout=300 -o Dpkg::Options::=--force-confold upgrade
} &>apt.log || fail "$(tail --lines 20 apt.log)"

installed | comm -13 before - >changed
while read -r name version; do fact package "$name" "$version"; done <changed
# What runs beneath the service keeps its old code through the service's restart.
if grep --quiet --extended-regexp '^(linux-image-[^ ]*|libc6|libssl[^ ]*|systemd|dbus|docker\.io|containerd) ' changed; then
  touch /run/reboot-required
fi

# Before the restart, the service's own processes would count.
trap report_reboot EXIT
if [[ -s changed ]] && load_release; then restart_service; fi
