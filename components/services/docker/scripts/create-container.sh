#!/bin/bash
# Creates the container of the current release, for its unit to start.
#
# Inputs: container.json and, from app.env, CONTAINER and DATA
source "${BASH_SOURCE%/*}/volumes.sh"
shopt -s inherit_errexit
image=$(<"$SLOT_STATE/current/image")

# An image may run as any user. The parent folder keeps the host's own users out.
if [[ $DATA ]]; then
  install -d -m 700 "${DATA%/*}"
  [[ -d $DATA ]] || install -d -m 777 "$DATA"
  keep_volumes "$image" "$SLOT_SETTINGS/container.json"
fi

spec=$(with_volumes <"$SLOT_SETTINGS/container.json")
create_container "$CONTAINER" "$image" <<<"$spec"
