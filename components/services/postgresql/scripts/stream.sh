#!/bin/bash
# stream.sh DATA REPOSITORY: copies the server's WAL to the backup volume as it is written, and keeps each segment until the
# local repository has it. It holds no replication slot, so the server never keeps WAL for it. It never ends, so that
# a full volume fails no release.
#
#   $STREAM/MAJOR-SYSTEM-TIMELINE/   a folder for each cluster and timeline
#     begun                          older than all that was archived of this folder's segments
#     caught-up                      it has all that its timeline took over from the one before
#
# Inputs, from backup.env: STREAM, BACKUP_VOLUME
# shellcheck source=clusters.sh
source "${BASH_SOURCE%/*}/../clusters.sh"
# shellcheck source=/dev/null
source "$SLOT_SETTINGS/backup/backup.env"
shopt -s nullglob
export LC_ALL=C.UTF-8 PGHOST=$SOCKETS PGAPPNAME=$STREAM_CLIENT PGCONNECT_TIMEOUT=5
data=$1 repository=$2 bin=$(bin_of "$MAJOR")
cd /

TIDY_SECONDS=15
# On a volume with less than a tenth free, the backups need the room.
FEW_SEGMENTS=16

ask() { as_postgres "$bin/psql" --no-psqlrc --quiet --tuples-only --no-align --command "$2" "$1"; }

is_serving() {
  local lines
  mapfile -t lines 2>/dev/null <"$data/postmaster.pid" && [[ ${lines[7]:-} == ready* ]]
}

# drop_archived FOLDER: segments are archived in order, so those before one that the repository has go too. An earlier cluster
# may have archived others of the same names.
drop_archived() {
  local file name copy files=()
  for file in "$1"/????????????????????????*; do
    name=${file##*/} files+=("$file")
    for copy in "$repository/archive/main/$MAJOR"-*/"${name:0:16}/${name:0:24}"-*.zst; do
      [[ $copy -ot $1/begun ]] || { rm --force "${files[@]}" && files=(); }
    done
  done
}

# A whole segment of an earlier timeline may be the only copy, until the restored server has archived it.
tidy() {
  local other segments
  for other in "$STREAM"/*; do
    drop_archived "$other"
    segments=("$other"/????????????????????????)
    if [[ $other == "$folder" ]]; then
      ((${#segments[@]} <= FEW_SEGMENTS || $(room_in "$STREAM") > 0)) || rm "${segments[@]:0:${#segments[@]}-FEW_SEGMENTS}"
    elif [[ -e $folder/caught-up && (${#segments[@]} == 0 || $(find "$other" -prune -mtime +0)) ]]; then
      rm -rf "$other"
    fi
  done
}

# tend POSITION: runs beside the receiver.
tend() {
  local question="SELECT FROM pg_stat_replication WHERE application_name = '$PGAPPNAME' AND flush_lsn >= '$1'"
  while [[ ! -e $folder/caught-up ]]; do
    sleep 0.1
    if [[ $(ask postgres "SELECT EXISTS ($question)") == t ]]; then touch "$folder/caught-up" && sync "$folder"; else sleep 0.4; fi
  done
  while sleep "$TIDY_SECONDS"; do tidy; done
}

receive() {
  local answer system timeline position folder
  mountpoint --quiet "$BACKUP_VOLUME" || fail "The backup volume is not mounted."
  answer=$(ask replication=true IDENTIFY_SYSTEM)
  IFS='|' read -r system timeline position _ <<<"$answer"
  printf -v folder '%s/%s-%s-%08X' "$STREAM" "$MAJOR" "$system" "$timeline"
  own_folder "$STREAM"
  install -d -m 700 -o postgres -g postgres "$STREAM" "$folder"
  [[ -e $folder/begun ]] || touch "$folder/begun"
  # The receiver refuses a file that it had no room to fill.
  find "$folder" -name '*.partial' ! -size "${SEGMENT_BYTES}c" -delete
  tidy
  tend "$position" &>/dev/null &
  # shellcheck disable=SC2064 # It is this job that is meant.
  trap "kill $! 2>/dev/null" EXIT
  # The server's shutdown waits for a stream that has stalled, until that time is up.
  answer=$(PGOPTIONS='-c wal_sender_timeout=10s' as_postgres "$bin/pg_receivewal" --directory "$folder" --synchronous --no-loop 2>&1) || true
  # The server does not have what follows these files, so the next run begins at its present segment.
  [[ ! $answer =~ 'has already been removed'|'requested starting point' ]] || rm --force "$folder"/????????????????????????*
  echo "$answer"
}

# A server that runs may have yet to read the pg_hba.conf that lets the stream in.
! is_serving || as_postgres "$bin/pg_ctl" reload --silent --pgdata "$data" || true

last=
while true; do
  until is_serving; do sleep 0.2; done
  began=$SECONDS
  said=$(attempt receive 2>&1)
  [[ $said == "$last" ]] || echo "$said"
  last=$said
  if ((SECONDS - began < 5)) && is_serving; then sleep 1; else last=; fi
done
