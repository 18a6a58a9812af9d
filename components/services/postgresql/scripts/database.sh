#!/bin/bash
# database.sh SETTINGS DATABASE VERB ARGUMENT...: the host's part of `croft db`. A dump is someone else's code, so whatever reads
# one runs as nobody, and logs in as the database's owner.
#
# Inputs, from the file SETTINGS: MAJOR, PORT, SOCKETS
set -euo pipefail
# shellcheck source=/dev/null
source "$1"
BIN=/usr/lib/postgresql/$MAJOR/bin
database=$2 verb=$3
shift 3
cd /
export LC_ALL=C.UTF-8 PGPORT=$PORT

become() { HOME=/nonexistent exec setpriv --reuid "$1" --regid "$(id --group "$1")" --init-groups --no-new-privs "${@:2}"; }

case $verb in
  # The first line of the input is the owner's password, and the rest is SQL. The arguments are psql's.
  sql)
    IFS= read -r PGPASSWORD
    export PGPASSWORD PGAPPNAME=croft-import
    become nobody "$BIN/psql" --host 127.0.0.1 --username "$database" --dbname "$database" --no-password --no-psqlrc \
      --quiet --output /dev/null --set ON_ERROR_STOP=1 "$@" --file -
    ;;
  # Turns an archive into SQL. It connects to nothing.
  unpack) become nobody "$BIN/pg_restore" --format "$1" --file - ;;
  # As the superuser, so that no row-level policy hides a row. The arguments are pg_dump's.
  dump) become postgres "$BIN/pg_dump" --host "$SOCKETS" --dbname "$database" --no-owner --no-privileges "$@" ;;
esac
