#!/bin/bash
# Creates the cluster on a volume that has none. Only a release does so, and never a start.
set -euo pipefail
# shellcheck source=/dev/null
source "$RELEASE/files/etc/croft/postgresql.env"

mountpoint --quiet "${CLUSTERS%/*}" || { echo "The data volume is not mounted."; exit 1; }

if [[ ! -d $CLUSTERS/$MAJOR ]]; then
  for other in "$CLUSTERS"/[0-9]*; do
    [[ -e $other ]] || continue
    echo "majorVersion is $MAJOR, but the volume holds the data of PostgreSQL ${other##*/}."
    echo "    fix: set majorVersion to ${other##*/}"
    exit 1
  done
fi

if ((${#PGDG_PACKAGES[@]})); then
  for package in "${PGDG_PACKAGES[@]}"; do
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) != installed ]] || continue
    /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y
    DEBIAN_FRONTEND=noninteractive apt-get --yes -o DPkg::Lock::Timeout=300 install "${PGDG_PACKAGES[@]}"
    break
  done
fi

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
