#!/bin/bash
# The backup engine for PostgreSQL. Each repository has a config of its own, so that no command needs the other to answer.
#
# Inputs: those of the backups' common.sh, and from backup.env FETCH_WAL, and STREAM, which is empty with no backup volume
# shellcheck disable=SC2154 # choose.sh sets details.
source "${BASH_SOURCE%/*}/common.sh"
# shellcheck source=clusters.sh
source "${BASH_SOURCE%/*}/../clusters.sh"
source "${BASH_SOURCE%/*}/replay.sh"
source "${BASH_SOURCE%/*}/wal-report.sh"
BIN=$(bin_of "$MAJOR")

# An earlier key's repository has the settings of the present one, but for its path and key.
share_earlier() {
  local line path
  locate "$1"
  if [[ $repo_store == local ]]; then path=$repo_folder && own_folder "$path"; else path=/$repo_prefix; fi
  while IFS= read -r line; do
    case $line in
      repo1-path=*) echo "repo1-path=$path" ;;
      repo1-cipher-pass=*) echo "repo1-cipher-pass=$repo_key" ;;
      *) echo "$line" ;;
    esac
  done <"$WORK/pgbackrest-$repo_store.conf" >"$WORK/pgbackrest-$1.conf"
}

# Puts what the postgres user must read in $WORK, and gives it its folders.
share() {
  local file repository
  [[ ! -e $WORK/shared ]] || return 0
  for file in "$FILES$SLOT_SETTINGS"/backup/{pgbackrest-*.conf,*.crt} "$FILES$CONFIG"/*.conf "$FILES$FETCH_WAL"; do
    [[ ! -e $file ]] || sed "s|=$S3_CA\$|=$WORK/${S3_CA##*/}|" "$file" >"$WORK/${file##*/}"
  done
  install -d -o postgres -g postgres "$WORK/socket" "$SPOOL"
  install -d -m 2775 -o postgres -g postgres "$SOCKETS"
  chgrp postgres "$WORK"
  chmod 750 "$WORK"
  own_folder "$LOCAL_PATH"
  for repository in $(all_repositories | grep @); do share_earlier "$repository"; done
  touch "$WORK/shared"
}

tool() {
  share
  as_postgres pgbackrest --config "$WORK/pgbackrest-$1.conf" --stanza main "${@:2}"
}

# It writes its errors to standard output.
quietly() { tool "$@" >&2; }

# stanza REPO COMMAND: it needs the lock that the server's archiver takes now and then. Status 50 means that one has it.
stanza() {
  local said status deadline=$((SECONDS + 60))
  while true; do
    said=$(tool "$1" "stanza-$2" 2>&1) && return
    status=$?
    ((status == 50 && SECONDS < deadline)) || fail "$said"
    sleep 0.5
  done
}

# Debian's own psql is a wrapper, which takes longer than the query.
sql() { PGCONNECT_TIMEOUT=5 as_postgres "$BIN/psql" --no-psqlrc --quiet --tuples-only --no-align --host "$1" --command "$2" postgres; }

is_new() { [[ ! -e $DATA ]]; }

# The command succeeds whatever it finds. Of its codes, 0 means that there are backups, and 2 that there are none yet.
# A backup's own fields are its major version, its timeline and its cluster's system identifier. With a wrong key the command may quote what it has
# decrypted, which is not even valid in JSON.
backups() {
  tool "$1" info --output json | tr --complement --delete ' -~' | jq --raw-output '
    .[0] | .repo[0].status as $status | (.db | INDEX(.id)) as $clusters
    | if $status.code == 0 or $status.code == 2 then .backup[]
        | $clusters["\(.database.id)"] as $cluster
        | [.timestamp.stop + 1, .label, .type, .info.size, $cluster.version, .archive.stop[:8], "\($cluster["system-id"])"] | @tsv
      elif $status.message | test("CryptoError|FormatError") then
        "It was written with another key, or is damaged." | halt_error(1)
      else $status.message | halt_error(1) end'
}

# Adds a line to $WORK/archive for each WAL segment and timeline history: major version, name, second of arrival. Names
# can be read without the key or the catalog. Of two clusters of one version, the earlier was lost before its first backup.
index() {
  tool "$1" repo-ls archive/main --recurse --output json | jq --raw-output '
    [to_entries[] | { time: .value.time } + (.key
      | capture("^(?<version>\\d+)-(?<cluster>\\d+)/(.*/)?(?<name>[0-9A-F]{8}\\.history$|[0-9A-F]{24}(?=-))"))]
    | group_by(.version)[] | group_by(.cluster | tonumber)[-1][] | [.version, .name, .time] | @tsv' >>"$WORK/archive"
}

# WAL takes any backup to the end of its own major version, and no further.
is_older() {
  local newest
  newest=$({
    cut --fields 6 "$WORK/backups"
    [[ $TARGET ]] || cut --fields 1 "$WORK/archive"
  } | sort --numeric-sort | tail -1)
  ((${details%%$'\t'*} < newest))
}

# A recovery needs its timeline's history, which PostgreSQL archived once, perhaps before this repository was made.
archive_histories() {
  local file
  for file in "$DATA"/pg_wal/*.history; do
    [[ ! -e $file ]] || quietly "$1" archive-push --no-archive-async "$file"
  done
}

begin() {
  local known=''
  [[ ! -e $DATA/$PENDING ]] || fail "An upgrade is under way."
  look_at "$1"
  if [[ -z $found ]]; then
    [[ $1 != local ]] || install -d -m 700 -o postgres -g postgres "$LOCAL_PATH"
    stanza "$1" create
  else
    known=$(backups "$1")
    # With no backup in it, the repository may have been made for a cluster that was lost before its first.
    # After a major upgrade, the old version's backups stay in it until they expire.
    [[ $known && ! -e $DATA/$CONVERTED ]] || stanza "$1" upgrade
  fi
  [[ $known ]] || archive_histories "$1"
  awk -v since=$((EPOCHSECONDS - FULL_INTERVAL)) '$3 == "full" && $1 > since { print "incr" }' <<<"$known" >"$WORK/$1.type"
}

copy() {
  local type=full
  [[ $FULL || ! -s $WORK/$1.type || -z $(recall "$1" success) ]] || type=incr
  quietly "$1" backup --type "$type" --no-expire-auto
}

hold() { :; }
release() { :; }
finish() { :; }

keep() { quietly "$1" expire --repo1-retention-full "$2"; }

refuse_version() {
  echo "$1" >&2
  exit "$FINAL"
}

fetch() {
  local version=${details%%$'\t'*} timeline cores=2
  [[ $DRILLING ]] || cores=$(($(nproc) > cores ? $(nproc) : cores))
  rm --force "$WORK/recovery.log"
  ((version <= MAJOR)) || refuse_version "The backup is from PostgreSQL $version. Set majorVersion to $version."
  [[ -x $(bin_of "$version")/postgres ]] ||
    refuse_version "The backup is from PostgreSQL $version, which is not installed. Set upgradeFrom: $version, and run pulumi up."
  index_stream "$version" "${details##*$'\t'}"
  timeline=$(timeline_of "$version")
  install -d -m 700 -o postgres -g postgres "$3"
  # A restore empties its spool, and the server that still runs is writing to the real one.
  quietly "$1" restore --pg1-path "$3" --set "$2" --target-timeline "$timeline" --spool-path "$WORK/socket/spool" \
    --process-max "$cores"
  BIN=$(bin_of "$version") replay "$3" "$version" "$timeline"
  if ((version == MAJOR)); then
    archive_streamed "$3"
    return
  fi
  # A backup from before a major upgrade is upgraded in its turn.
  begin_conversion "$3" "$WORK/postgresql.conf" "$WORK/postgresql.conf" "$3-converted"
  convert_cluster "$3" "$3-converted"
  rm -rf "$3"
  mv "$3-converted/data" "$3"
}

examine() { as_postgres "$BIN/pg_checksums" --check --pgdata "$2" >&2; }

# Recovery finds a moment only by a later commit, and only in WAL that has been archived.
before_restore() {
  sql "$SOCKETS" 'SELECT txid_current()' &>/dev/null && tool "$1" check --archive-timeout 30 &>/dev/null
}

# The archive has all that was written.
save_present() { :; }

# A timeline begins when its history is archived, which is known to the second. So the new one waits for the next.
undo_time() {
  local now=$EPOCHREALTIME
  while ((EPOCHSECONDS == ${now%.*})); do sleep 0.05; done
  date --date "@$now" +%FT%T.%3NZ
}

# What is noted there of the WAL of other data must not count for this.
swapped() { rm -rf "${SPOOL:?}"/*; }

# The restored data may have begun a timeline in the archive, which a later restore would follow. This begins a newer one.
# What was streamed may be less than the data's own WAL, which it would overwrite.
put_back() {
  index_stream "$MAJOR" '*'
  sed --in-place '/\.history$/!d' "$WORK/streamed"
  TARGET='' recover "$DATA" current || recovery_failed
}

# An earlier try at the move may have archived other WAL under the names that come next. So this replays none of that, and
# begins a timeline too.
moved_in() {
  [[ -d $DATA ]] || return 0
  chown --recursive postgres: "$CLUSTERS"
  ONLY_HISTORY=yes put_back
}
