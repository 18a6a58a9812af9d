#!/bin/bash
# What makes a cluster, from nothing or from that of an older version.
#
# Inputs, from postgresql.env, for every script that includes this:
#   MAJOR, UPGRADE_FROM, PGDG_PACKAGES   the versions, and what Debian lacks of them
#   CLUSTERS, CONFIG, SOCKETS, SPOOL     the folders
#   KEY, PORT, UNIT                      the server's own copy of its TLS key, its port and its unit
# shellcheck disable=SC2034 # Those scripts read what this sets.
source "${BASH_SOURCE%/*}/slot-lib.sh"
# shellcheck source=/dev/null
source "$FILES$SLOT_SETTINGS/postgresql.env"
export PGPORT=$PORT

# In a cluster that was converted and has yet to pass its release. It holds the version that still has the real data.
PENDING=croft-pending
# In every converted cluster. It lets the backups' repositories take the new cluster for their own.
CONVERTED=croft-converted

SEGMENT_BYTES=16777216
# The application_name of the stream of WAL to the backup volume.
STREAM_CLIENT=croft-wal-stream

bin_of() { echo "/usr/lib/postgresql/$1/bin"; }

as_postgres() { HOME=/var/lib/postgresql setpriv --reuid postgres --regid postgres --init-groups "$@"; }

# The backups outlive the server, and the next one may give the user another id. The top folder comes last.
own_folder() { [[ ! -e $1 || $(stat --format %U "$1") == postgres ]] || chown --recursive postgres: "$1"; }

# make_cluster FOLDER
make_cluster() {
  install -d -m 700 -o postgres -g postgres "$1"
  (cd / && as_postgres "$(bin_of "$MAJOR")/initdb" --pgdata "$1" \
    --encoding UTF8 --locale C.UTF-8 --data-checksums --auth reject >/dev/null)
  # The server reads its settings from $CONFIG.
  rm "$1"/{postgresql,pg_hba,pg_ident}.conf
}

# secluded CONFIG DATA FOLDER: prints the settings of a server that only a socket in FOLDER reaches. It archives
# nothing, and what it has for the archive waits for the real server.
secluded() {
  # pg_upgrade locks all tables of a database at once.
  echo 'max_locks_per_transaction = 4096'
  cat "$1"
  cat <<END
data_directory = '$2'
hba_file = '$3/pg_hba.conf'
ident_file = '$3/pg_ident.conf'
unix_socket_directories = '$3'
listen_addresses = ''
ssl = off
archive_command = ''
logging_collector = off
END
}

# begin_conversion OLD OLD_CONFIG NEW_CONFIG FOLDER: makes FOLDER, with an empty cluster in FOLDER/data.
begin_conversion() {
  install -d -m 700 -o postgres -g postgres "$4"
  make_cluster "$4/data"
  echo 'local all postgres peer' >"$4/pg_hba.conf"
  : >"$4/pg_ident.conf"
  secluded "$2" "$1" "$4" >"$4/old.conf"
  secluded "$3" "$4/data" "$4" >"$4/new.conf"
  chown postgres: "$4"/*.conf
}

# run_pg_upgrade OLD FOLDER ARGUMENT...: it copies, so OLD stays usable whatever happens.
run_pg_upgrade() (
  cd "$2" || exit
  as_postgres "$(bin_of "$MAJOR")/pg_upgrade" --old-bindir "$(bin_of "$(<"$1/PG_VERSION")")" \
    --old-datadir "$1" --old-options "-c config_file=$2/old.conf" \
    --new-datadir "$2/data" --new-options "-c config_file=$2/new.conf" --jobs "$(nproc)" "${@:3}" &>upgrade.log 9>&- && exit
  # Its message points to files that are about to be removed.
  grep --invert-match --extended-regexp ' ok$|^-*$' upgrade.log | tail --lines 20
  find data/pg_upgrade_output.d -name '*.txt' -exec head --lines 20 {} + 2>/dev/null
  grep --recursive --no-filename --extended-regexp 'FATAL|ERROR|error:|unrecognized' data/pg_upgrade_output.d 2>/dev/null |
    tail --lines 10
  exit 1
) >&2

# convert_cluster OLD FOLDER: fills FOLDER/data from a cluster that was shut down.
convert_cluster() {
  run_pg_upgrade "$1" "$2" || return
  # What ALTER SYSTEM has set.
  cp --preserve "$1/postgresql.auto.conf" "$2/data/" && as_postgres touch "$2/data/$CONVERTED"
}
