#!/bin/bash
# Creates a container of the release that this file is part of, for its unit to start.
#
# Inputs: its name, if that is not CONTAINER; container.json; and from app.env, CONTAINER and DATA
source "${BASH_SOURCE%/*}/volumes.sh"
shopt -s inherit_errexit
image=$(<"$OWN_RELEASE/image")
spec=$FILES$SLOT_SETTINGS/container.json

# An image may run as any user. The parent folder keeps the host's own users out.
if [[ $DATA ]]; then
  install -d -m 700 "${DATA%/*}"
  [[ -d $DATA ]] || install -d -m 777 "$DATA"
  keep_volumes "$image" "$spec"
fi

# A release of format version 1 that comes back after a failed upgrade runs this too. It has a port of its own.
! grep --quiet '^    "PortBindings"' "$spec" || nft destroy table ip "$GATE"

body=$(with_volumes <"$spec" | jq --arg files "$FILES" --arg settings "$SLOT_SETTINGS/" --arg fingerprint "$(fingerprint)" '
  .Labels.croft = $fingerprint | (.HostConfig.Mounts[].Source | select(startswith($settings))) |= $files + .')
create_container "${1:-$CONTAINER}" "$image" <<<"$body"
