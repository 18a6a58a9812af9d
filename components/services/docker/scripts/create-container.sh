#!/bin/bash
# Creates the container of the current release, for croft-app.service to start.
set -euo pipefail
# shellcheck source=/dev/null
source /etc/croft/app.env
# shellcheck source=/dev/null
source "${0%/*}/containers.sh"

# An image may run as any user. The parent folder keeps the host's own users out.
if [[ $DATA ]]; then
  install -d -m 700 "${DATA%/*}"
  [[ -d $DATA ]] || install -d -m 777 "$DATA"
fi

create_container "$CONTAINER" "$(</var/lib/croft/current/image)" </etc/croft/container.json
