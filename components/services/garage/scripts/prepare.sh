#!/bin/bash
# Pulls Garage's image, so that a restart never needs the registry.
set -euo pipefail
# shellcheck source=/dev/null
source "$RELEASE/files/etc/croft/garage.env"

systemctl start docker.service
docker image inspect "$IMAGE" &>/dev/null || timeout 15m docker pull --quiet "$IMAGE" >/dev/null ||
  { echo "Cannot pull $IMAGE."; exit 1; }
