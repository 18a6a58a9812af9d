#!/bin/bash
# Drops the images of releases that are not kept.
source "${BASH_SOURCE%/*}/containers.sh"

for number in $(docker image ls "$PINNED" --format '{{.Tag}}'); do
  [[ -d $SLOT_STATE/releases/$number ]] || docker image rm "$PINNED:$number" >/dev/null || true
done
