#!/bin/bash
# Upgrades the system's packages, and restarts the service if any changed. A shared server restarts all of its
# services, and leaves their checks to their own jobs.
source job-lib.sh

installed() {
  dpkg-query --show --showformat '${db:Status-Status} ${Package} ${Version}\n' | sed --quiet 's/^installed //p' | sort
}

hold_slots
installed >before
{ apt_get update --error-on=any && apt_get --with-new-pkgs upgrade; } &>apt.log || fail "$(tail --lines 20 apt.log)"

installed | comm -13 before - >changed
while read -r name version; do fact package "$name" "$version"; done <changed
# What runs beneath the service keeps its old code through the service's restart.
if grep --quiet --extended-regexp '^(linux-image-[^ ]*|libc6|libssl[^ ]*|systemd|dbus|docker\.io|containerd) ' changed; then
  touch /run/reboot-required
fi

# Before the restart, the service's own processes would count.
trap report_reboot EXIT
[[ -s changed ]] || exit 0
for unit in $(base_units) $(shared_units); do reset_and restart "$unit" || true; done
if load_release; then restart_service; fi
