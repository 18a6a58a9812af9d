#!/bin/bash
# Creates the container of the current release, for croft-app.service to start.
set -euo pipefail
# shellcheck source=/dev/null
source /etc/croft/app.env

# An image may run as any user. The parent folder keeps the host's own users out.
if [[ $DATA ]]; then
  install -d -m 700 "${DATA%/*}"
  [[ -d $DATA ]] || install -d -m 777 "$DATA"
fi

docker rm --force --volumes "$CONTAINER" &>/dev/null || true
answer=$(jq --rawfile image /var/lib/croft/current/image '.Image = ($image | rtrimstr("\n"))' /etc/croft/container.json |
  curl --silent --show-error --fail-with-body --max-time 60 --unix-socket /run/docker.sock \
    --json @- "http://localhost/containers/create?name=$CONTAINER") || { echo "$answer"; exit 1; }
