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

# These override the database's own settings, and outlast a dump's RESET ALL.
UNHINDERED="-c role=none -c default_transaction_read_only=off -c client_min_messages=warning -c statement_timeout=0"
UNHINDERED+=" -c lock_timeout=0 -c idle_in_transaction_session_timeout=0 -c idle_session_timeout=0"
if ((MAJOR >= 17)); then UNHINDERED+=" -c transaction_timeout=0"; fi

become() { HOME=/nonexistent exec setpriv --reuid "$1" --regid "$(id --group "$1")" --init-groups --no-new-privs "${@:2}"; }

case $verb in
  # The first line of the input is the owner's password, and the rest is SQL. The arguments are psql's.
  sql)
    IFS= read -r PGPASSWORD
    export PGPASSWORD PGAPPNAME=croft-import PGCLIENTENCODING=UTF8 PGOPTIONS=$UNHINDERED
    become nobody "$BIN/psql" --host 127.0.0.1 --username "$database" --dbname "$database" --no-password --no-psqlrc \
      --quiet --output /dev/null --set ON_ERROR_STOP=1 "$@" --file -
    ;;
  # Runs Croft's own query about the database, from outside it. The input is the query.
  ask)
    become postgres "$BIN/psql" --host "$SOCKETS" --dbname postgres --no-psqlrc --quiet --set ON_ERROR_STOP=1 \
      --set "database=$database" --file -
    ;;
  # Turns an archive of the format $1 into SQL. It connects to nothing. A directory comes as a tar file.
  unpack)
    archive=()
    if [[ $1 == directory ]]; then
      folder=$(mktemp --directory /var/tmp/croft-import.XXXXXXXX)
      trap 'rm -rf "$folder"' EXIT
      chown nobody "$folder"
      (become nobody tar --extract --file - --directory "$folder" --no-overwrite-dir --warning=none)
      archive=("$folder")
    fi
    # A damaged archive can crash pg_restore. With no status, that would look like a lost connection.
    (become nobody "$BIN/pg_restore" --format "$1" --create --file - "${archive[@]}") || exit 1
    ;;
  # As the superuser, so that no row-level policy hides a row. The arguments are pg_dump's.
  dump) become postgres "$BIN/pg_dump" --host "$SOCKETS" --dbname "$database" --no-owner --no-privileges "$@" ;;
esac
