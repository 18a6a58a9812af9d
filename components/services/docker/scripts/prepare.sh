#!/bin/bash
# Pins the release's image under a tag of its own, so that a restart or a rollback never needs the registry, and never
# meets a tag that has moved. Then it sees to the volumes that the image declares.
#
# Inputs: the file `image`, container.json, DATA from app.env and, from the environment:
#   RELEASE, PREVIOUS   this release, and the one that serves
#   ROLLBACK            in a rollback, the release that has the image
source "${BASH_SOURCE%/*}/volumes.sh"
shopt -s inherit_errexit

systemctl start docker.service

image=$(<"$FILES$SLOT_SETTINGS/image")
pinned=$PINNED:${RELEASE##*/}
pin_image "$image" "$pinned" "$FILES" "${ROLLBACK:-$PREVIOUS}"
echo "$pinned" >"$RELEASE/image"
echo "$image" >"$RELEASE/image-source"

if [[ -z $DATA ]]; then
  declared=$(declared_volumes "$pinned" | jq --raw-output 'join(", ")')
  [[ -z $declared ]] ||
    echo "notice: The service is stateless, so each restart empties the volumes of its image: $declared. To keep them, remove stateless."
  exit 0
fi

at=$(data_path "$FILES$SLOT_SETTINGS/container.json")
folder=$(kept_volumes | jq --raw-output --arg at "$at" '.[$at] // empty')
if [[ $folder == volumes/* && $(ls -A "$DATA") ]]; then
  echo "dataPath is $at, but a volume of the image is already stored for that path. Using it would hide the files in $DATA."
  echo "    fix: set dataPath back; both folders are already kept and backed up"
  exit 1
fi

hold_volumes
# A release of format version 1 keeps no volumes. If this one fails, that one must not come back without its files.
if [[ $PREVIOUS ]] && ! grep --quiet volumes.sh "$PREVIOUS/files$SLOT_SCRIPTS/create-container.sh"; then
  cp "$FILES$SLOT_SCRIPTS"/{host-lib.sh,slot-lib.sh,slot.env,volumes.sh} "$PREVIOUS/files$SLOT_SCRIPTS/"
  amend "$PREVIOUS" <<<"PATHS+=($SLOT_SCRIPTS/{host-lib.sh,slot-lib.sh,slot.env,volumes.sh}) MODES+=(644 644 644 644) RESTARTS+=('' '' '' '')"
  cp "$FILES$SLOT_SCRIPTS"/{containers,create-container}.sh "$PREVIOUS/files$SLOT_SCRIPTS/"
fi
