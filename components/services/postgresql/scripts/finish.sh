#!/bin/bash
# Once a release has passed: puts pg_hba.conf to use, completes an upgrade, and deletes old data that is no longer wanted.
source "${BASH_SOURCE%/*}/upgrade.sh"
cd /

systemctl reload "$UNIT"

if [[ -e $CLUSTERS/$MAJOR/$PENDING ]]; then
  trap 'echo "notice: The upgrade was not completed, and the server may be read-only. Run as root: bash $0"' EXIT
  settle
  trap - EXIT
fi

for old in "$CLUSTERS"/replaced-*; do
  [[ -d $old && ${old##*-} != "$UPGRADE_FROM" ]] || continue
  rm -rf "$old"
  echo "notice: The data that PostgreSQL ${old##*-} had before the upgrade was deleted."
done
