#!/bin/bash
# Creates the container of the current release, for croft-app.service to start.
set -euo pipefail
shopt -s inherit_errexit
RELEASE=/var/lib/croft/current
for part in /etc/croft/app.env /usr/local/lib/croft/{containers,volumes}.sh; do
  # shellcheck source=/dev/null
  source "$RELEASE/files$part"
done
image=$(<"$RELEASE/image")

# An image may run as any user. The parent folder keeps the host's own users out.
if [[ $DATA ]]; then
  install -d -m 700 "${DATA%/*}"
  [[ -d $DATA ]] || install -d -m 777 "$DATA"
  keep_volumes "$image" /etc/croft/container.json
fi

spec=$(with_volumes </etc/croft/container.json)
create_container "$CONTAINER" "$image" <<<"$spec"
