#!/bin/bash
# Runs Garage on the host's own network, where the firewall's input rules apply, and as a user that has no other rights.
#
# Inputs: RUNTIME_DIRECTORY, from systemd, and from garage.env: IMAGE, USER_ID, and the folders CONFIG and DATA
source "${BASH_SOURCE%/*}/slot-lib.sh"
# shellcheck source=/dev/null
source "$FILES$SLOT_SETTINGS/garage.env"

SETTINGS=$RUNTIME_DIRECTORY/garage.toml

install -d -m 700 -o "$USER_ID" -g "$USER_ID" "$DATA"
install -m 400 -o "$USER_ID" -g "$USER_ID" "$CONFIG/garage.toml" "$SETTINGS"

docker rm --force "garage$SLOT_SUFFIX" &>/dev/null || true
exec docker run --rm --name "garage$SLOT_SUFFIX" --pull never --network host --log-driver none --stop-timeout 60 \
  --user "$USER_ID:$USER_ID" --cap-drop ALL --security-opt no-new-privileges --read-only --tmpfs /tmp \
  --env-file "$CONFIG/environment" --volume "$DATA:$DATA" --volume "$SETTINGS:/etc/garage.toml:ro" "$IMAGE"
