#!/bin/bash
# Reports the connections in use, and fails unless an app could open one. The superuser has a few that are kept for it.
#
# Input, from postgresql.env: SIZED
source "${BASH_SOURCE%/*}/clusters.sh"

FIX="Shrink the apps' pools, or raise settings.max_connections."

answer=$(PGCONNECT_TIMEOUT=5 "$(bin_of "$MAJOR")/psql" --no-psqlrc --quiet --tuples-only --no-align --host "$SOCKETS" --username postgres \
  --set ON_ERROR_STOP=1 2>&1 <<'END'
SELECT count(*), (
    SELECT sum(CASE name WHEN 'max_connections' THEN 1 ELSE -1 END * setting::int) FROM pg_settings
    WHERE name IN ('max_connections', 'superuser_reserved_connections', 'reserved_connections')),
  current_setting('config_file'), mode() WITHIN GROUP (ORDER BY usename)
FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()
END
) || {
  [[ $answer == *'too many clients'* ]] || fail "PostgreSQL does not answer: ${answer##*failed: }"
  fail "PostgreSQL has no free connection, not even for the superuser. $FIX"
}

IFS='|' read -r used most config user <<<"${answer##*$'\n'}"
fact connections "$used" "$most"
[[ $config == "$SIZED" ]] || fact unsized
((used < most)) || fail "PostgreSQL has no free connection: all $most are in use, most of them by \"$user\". $FIX"
