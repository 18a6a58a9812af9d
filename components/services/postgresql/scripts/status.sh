#!/bin/bash
# Fails unless an app could open a connection. The superuser has a few that are kept for it.
source "${BASH_SOURCE%/*}/clusters.sh"

answer=$(PGCONNECT_TIMEOUT=5 "$(bin_of "$MAJOR")/psql" --no-psqlrc --quiet --tuples-only --no-align --host "$SOCKETS" --username postgres 2>&1 <<'END'
WITH clients AS (SELECT usename FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()),
  allowed AS (
    SELECT sum(CASE name WHEN 'max_connections' THEN 1 ELSE -1 END * setting::int) AS most FROM pg_settings
    WHERE name IN ('max_connections', 'superuser_reserved_connections', 'reserved_connections'))
SELECT format('PostgreSQL has no free connection: all %s are in use, most of them by "%s".', most,
    (SELECT mode() WITHIN GROUP (ORDER BY usename) FROM clients))
  FROM allowed WHERE (SELECT count(*) FROM clients) >= most
END
) || true

[[ $answer ]] || exit 0
case $answer in
  *'too many clients'*) answer="PostgreSQL has no free connection, not even for the superuser." ;;
  PostgreSQL*) ;;
  *) echo "PostgreSQL does not answer: ${answer##*failed: }" && exit 1 ;;
esac
echo "$answer Shrink the apps' pools, or raise settings.max_connections."
exit 1
