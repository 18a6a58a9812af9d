#!/bin/bash
# Pins the release's image under a tag of its own, so that a restart or a rollback never needs the registry, and never
# meets a tag that has moved. Then it sees to the volumes that the image declares.
set -euo pipefail
shopt -s inherit_errexit
LIBRARY=/usr/local/lib/croft
for part in /etc/croft/app.env "$LIBRARY"/{containers,volumes}.sh; do
  # shellcheck source=/dev/null
  source "$RELEASE/files$part"
done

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

if [[ -z $DATA ]]; then
  paths=$(declared_volumes "$pinned" | jq --raw-output 'join(", ")')
  [[ -z $paths ]] ||
    echo "notice: The service is stateless, so each restart empties the volumes of its image: $paths. To keep them, remove stateless."
  exit 0
fi

at=$(data_path "$RELEASE/files/etc/croft/container.json")
folder=$(kept_volumes | jq --raw-output --arg at "$at" '.[$at] // empty')
if [[ $folder == volumes/* && $(ls -A "$DATA") ]]; then
  echo "dataPath is $at, where the image's volume is kept already. That would hide the files in $DATA."
  echo "    fix: set dataPath back, as both folders are kept and backed up"
  exit 1
fi

hold_volumes
# A release of format version 1 keeps no volumes. If this one fails, that one must not come back without its files.
if [[ $PREVIOUS && ! -e $PREVIOUS/files$LIBRARY/volumes.sh ]]; then
  cp "$RELEASE/files$LIBRARY"/{create-container,volumes}.sh "$PREVIOUS/files$LIBRARY/"
fi
