#!/bin/bash
# Once a release has passed: completes an upgrade, deletes old data that is no longer wanted, and sees to the backups.
set -euo pipefail
for part in /etc/croft/postgresql.env /usr/local/lib/croft/postgresql/{clusters,upgrade}.sh; do
  # shellcheck source=/dev/null
  source "$RELEASE/files$part"
done
cd /

if [[ -e $CLUSTERS/$MAJOR/$PENDING ]]; then
  trap 'echo "notice: The upgrade was not completed, and the server may be read-only. Run as root: RELEASE=$RELEASE bash $0"' EXIT
  settle
  trap - EXIT
fi

for old in "$CLUSTERS"/replaced-*; do
  [[ -d $old && ${old##*-} != "$UPGRADE_FROM" ]] || continue
  rm -rf "$old"
  echo "notice: The data that PostgreSQL ${old##*-} had before the upgrade was deleted."
done

[[ ! -x /usr/local/sbin/croft-backup ]] || exec /usr/local/sbin/croft-backup after-release
