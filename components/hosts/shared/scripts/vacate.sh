#!/bin/bash
# Takes a service off a shared server: its units, routes, open ports, settings, releases and images. Its data and backups
# stay. It can be run again.
#
# Inputs, from job.env: OWNER, SHARED_SERVER (the name that commands take), SLOT_BACKUPS (its folder on the backup volume)
source job-lib.sh
source switch.sh

remove_containers() {
  nft destroy table ip "$SLOT-gate"
  rm --force "/run/$SLOT-"{gate.nft,*.cause}
  systemctl is-active --quiet docker.service || return 0
  docker container ls --all --quiet --filter "name=^$SLOT-" | xargs --no-run-if-empty docker rm --force --volumes
  docker image ls "$PINNED" --format "$PINNED:{{.Tag}}" | xargs --no-run-if-empty docker image rm
  docker network rm --force "$SLOT"
}

[[ ! -f $SLOT_STATE/owner || $(<"$SLOT_STATE/owner") == "$OWNER" ]] || exit 0

# A backup that is under way may finish.
lock_backups
systemctl stop "$SLOT-run-*.service"
withdraw
systemctl reset-failed "$SLOT-*"
remove_containers >/dev/null
rm -rf "$SLOT_SETTINGS" "$SLOT_SCRIPTS" "/var/cache/$SLOT-"* "/var/lib/systemd/timers/stamp-$SLOT-"* "$SLOT_STATE"
find /etc/systemd/system -maxdepth 1 -name "$SLOT-*.d" -empty -delete

kept=()
for folder in "$SLOT_DATA" "$SLOT_BACKUPS"; do [[ ! -d $folder ]] || kept+=("$folder"); done
((${#kept[@]} == 0)) ||
  echo "notice: The service was removed from this server, but its data was kept. To delete the data: croft ssh $SHARED_SERVER -- rm -rf ${kept[*]}"
