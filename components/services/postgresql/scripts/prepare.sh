#!/bin/bash
# Refuses the data of another major version, and installs a version that Debian lacks.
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
