#!/bin/bash
# Runs the release command in a container of the coming release, and shows its logs if it fails.
#
# Inputs: files/, with the container's settings, and from job.env: IMAGE, PACKAGES, LIMIT (in seconds), and
# EXPECTED_HOLD, the version that the plan takes a rollback to have left
source job-lib.sh
source ./containers.sh

NAME=$SLOT-release-command
NEXT=$PINNED:next

require_this_server
expect_hold "$EXPECTED_HOLD"
private_network raise
install_packages "${PACKAGES[@]}"
systemctl start docker.service
# The last command's image is still there if that failed.
docker image rm "$NEXT" &>/dev/null || true
pin_image "$IMAGE" "$NEXT" files "$(release_at good)"

# The certificates of links are not in place before the release. The container's user may be any.
find files -name '*.crt' -exec chmod 644 {} +
jq --arg files "$PWD/files" '.HostConfig.Mounts[].Source |= $files + .' "files$SLOT_SETTINGS/container.json" |
  create_container "$NAME" "$NEXT"

began=$(date +%s.%6N) SECONDS=0 status=0
systemd-run --quiet --wait --collect --unit "$NAME" --property "RuntimeMaxSec=$LIMIT" --property TimeoutStopSec=10 \
  --property SyslogIdentifier=release --property LogRateLimitIntervalSec=0 docker start --attach "$NAME" || status=$?
late=$((SECONDS >= LIMIT)) cause=$(memory_note "$NAME")
docker rm --force --volumes "$NAME" >/dev/null
if ((status == 0)); then
  echo "notice: The release command of $IMAGE succeeded. \`croft logs\` has its output."
  exit 0
fi

journalctl --sync
if ((late)); then
  echo "The command was stopped after $LIMIT seconds. Raise release.timeout if it needs longer."
else
  echo "The command of $IMAGE exited with status $status$cause."
fi
if journalctl --quiet --identifier release --unit "$NAME" --since "@$began" --grep 'unable to start container process' &>/dev/null; then
  echo "The command runs without a shell: write each argument as a list item, like [bin/migrate, --all]."
fi
journalctl --quiet --identifier release --unit "$NAME" --since "@$began" --lines 20 --output cat | sed 's/^/  | /'
fail "\`croft logs\` has all its output."
