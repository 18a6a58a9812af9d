#!/bin/bash
# Creates the cluster on a volume that has none, once no backup has been found. Only a release does so, and never a start.
set -euo pipefail
# shellcheck source=/dev/null
source "$RELEASE/files/etc/croft/postgresql.env"

[[ ! -d $CLUSTERS/$MAJOR ]] || exit 0
# The cluster gets its name only once it is whole.
rm -rf "$CLUSTERS/unfinished"
install -d -m 700 -o postgres -g postgres "$CLUSTERS" "$CLUSTERS/unfinished"
cd /
runuser --user postgres -- "/usr/lib/postgresql/$MAJOR/bin/initdb" --pgdata "$CLUSTERS/unfinished" \
  --encoding UTF8 --locale C.UTF-8 --data-checksums --auth reject >/dev/null
# The server reads its settings from /etc/croft.
rm "$CLUSTERS"/unfinished/{postgresql,pg_hba,pg_ident}.conf
mv "$CLUSTERS/unfinished" "$CLUSTERS/$MAJOR"
sync "$CLUSTERS"
