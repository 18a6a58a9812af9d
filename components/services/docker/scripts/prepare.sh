#!/bin/bash
# Pins the release's image under a tag of its own, so that a restart or a rollback never needs the registry, and never
# meets a tag that has moved.
set -euo pipefail
# shellcheck source=/dev/null
source "$RELEASE/files/etc/croft/app.env"

systemctl start docker.service

# Drop the images of releases that are no longer kept.
for number in $(docker image ls croft-release --format '{{.Tag}}'); do
  [[ -d ${RELEASE%/*}/$number ]] || docker image rm "croft-release:$number" >/dev/null || true
done

pinned=croft-release:${RELEASE##*/}
if [[ $PREVIOUS && $(<"$PREVIOUS/image-source") == "$IMAGE" ]] &&
  docker image inspect "$(<"$PREVIOUS/image")" &>/dev/null; then
  docker tag "$(<"$PREVIOUS/image")" "$pinned"
else
  timeout 15m docker --config "$RELEASE/files/etc/croft/registry" pull --quiet "$IMAGE" >/dev/null ||
    { echo "Cannot pull $IMAGE. Check its name, and the login under registry."; exit 1; }
  docker tag "$IMAGE" "$pinned"
  docker image rm --no-prune "$IMAGE" >/dev/null || true
fi
echo "$pinned" >"$RELEASE/image"
echo "$IMAGE" >"$RELEASE/image-source"
