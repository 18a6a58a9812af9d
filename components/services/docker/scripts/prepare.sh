#!/bin/bash
# Pins the release's image under a tag of its own, so that a restart or a rollback never needs the registry, and never
# meets a tag that has moved.
set -euo pipefail
# shellcheck source=/dev/null
source "$RELEASE/files/usr/local/lib/croft/containers.sh"

systemctl start docker.service

image=$(<"$RELEASE/files/etc/croft/image")
pinned=croft-release:${RELEASE##*/}
# Only a rollback goes back to what a tag once meant.
holder=${ROLLBACK:-$PREVIOUS}
if has_image "$holder" "$image"; then
  docker tag "$(<"$holder/image")" "$pinned"
else
  pull_image "$image" "$pinned" "$RELEASE/files"
fi
echo "$pinned" >"$RELEASE/image"
echo "$image" >"$RELEASE/image-source"
