#!/bin/bash
# Pulls Garage's image, so that a restart never needs the registry.
#
# Input, from garage.env: IMAGE
source "${BASH_SOURCE%/*}/slot-lib.sh"
# shellcheck source=/dev/null
source "$FILES$SLOT_SETTINGS/garage.env"

systemctl start docker.service
docker image inspect "$IMAGE" &>/dev/null || timeout 15m docker pull --quiet "$IMAGE" >/dev/null || fail "Cannot pull $IMAGE."
