#!/bin/bash
# The backup engine for PostgreSQL. Each repository has a config of its own, so that no command needs the other to answer.
#
# Inputs: those of the backups' common.sh, and FETCH_WAL from backup.env
# shellcheck disable=SC2154 # choose.sh sets details.
source "${BASH_SOURCE%/*}/common.sh"
# shellcheck source=clusters.sh
source "${BASH_SOURCE%/*}/../clusters.sh"
BIN=$(bin_of "$MAJOR")
LATE_MINUTES=5

# The backups outlive the server, and the next one may give the user another id. The top folder comes last.
own_folder() { [[ ! -e $1 || $(stat --format %U "$1") == postgres ]] || chown --recursive postgres: "$1"; }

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
# A backup's own fields are its major version and its timeline. With a wrong key the command may quote what it has
# decrypted, which is not even valid in JSON.
backups() {
  tool "$1" info --output json | tr --complement --delete ' -~' | jq --raw-output '
    .[0] | .repo[0].status as $status | (.db | INDEX(.id)) as $clusters
    | if $status.code == 0 or $status.code == 2 then .backup[]
        | [.timestamp.stop + 1, .label, .type, .info.size, $clusters["\(.database.id)"].version, .archive.stop[:8]] | @tsv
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

# last_segment VERSION: the end of the archive, which is on the newest timeline.
last_segment() { awk -v version="$1" '$1 == version && length($2) == 24 { print $2 }' "$WORK/archive" | sort | tail -1; }

# timeline_of VERSION: the timeline that was in use at $TARGET, or last. Each restore begins one, and not every one has
# a backup of its own.
timeline_of() {
  local hex
  hex=$({
    awk -v version="$1" '$6 == version { print $7 }' "$WORK/backups"
    if [[ $TARGET ]]; then
      awk -v version="$1" -v target="$TARGET" '$1 == version && $2 ~ /history/ && $3 <= target + 0 { print $2 }' "$WORK/archive"
    else
      last_segment "$1"
    fi
  } | cut --characters -8 | sort | tail -1)
  echo $((16#$hex))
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

# Every earlier backup needs the same WAL, so a fault in that ends the search.
recovery_failed() {
  grep --extended-regexp 'FATAL|PANIC|ERROR' "$WORK/recovery.log" | grep -v 'the database system is' | tail -5 >&2 || true
  ! grep --quiet --extended-regexp 'could not restore file|before configured recovery target' "$WORK/recovery.log" || exit "$FINAL"
  exit 1
}

# recover FOLDER TIMELINE: replays the archived WAL in a server that nothing can reach, and that archives nothing. What
# it has for the archive waits for the real server.
recover() (
  local folder=$1 server options=(
    "--config-file=$WORK/postgresql.conf" "--data-directory=$1" "--hba-file=$WORK/pg_hba.conf"
    "--ident-file=$WORK/pg_ident.conf" "--unix-socket-directories=$WORK/socket" --listen-addresses= --ssl=off
    --archive-mode=on --archive-command= --hot-standby=off --shared-buffers=128MB --logging-collector=off
    --log-destination=stderr --shared-preload-libraries= --max-logical-replication-workers=0
    "--restore-command=bash $WORK/${FETCH_WAL##*/} %f %p" "--recovery-target-timeline=$2"
  )
  [[ -z $TARGET ]] || options+=(--recovery-target-action=promote "--recovery-target-time=$(date -d "@$TARGET" '+%F %T.%6N+00')")
  touch "$1/recovery.signal"
  as_postgres "$BIN/postgres" "${options[@]}" &>"$WORK/recovery.log" 9>&- &
  server=$!
  trap 'as_postgres "$BIN/pg_ctl" stop --pgdata "$folder" --mode immediate &>/dev/null || true' EXIT
  until sql "$WORK/socket" 'SELECT' &>/dev/null; do
    kill -0 "$server" 2>/dev/null || recovery_failed
    sleep 0.2
  done
  as_postgres "$BIN/pg_ctl" stop --pgdata "$1" --mode fast --timeout 1200
  sed --in-place '/^# Recovery settings generated by pgBackRest/,$d' "$1/postgresql.auto.conf"
)

# note_gap FOLDER VERSION: PostgreSQL takes a missing segment for the end of the archive, and says nothing.
note_gap() {
  local histories=("$1"/pg_wal/*.history) timeline position reached
  read -r timeline position _ < <(grep . "${histories[-1]}" | tail -1)
  reached=$(printf %08X%08X%08X "$timeline" "$((16#${position%/*}))" "$((16#${position#*/} >> 24))")
  [[ ! $reached < $(last_segment "$2") ]] ||
    echo "The WAL has a gap at $reached, and what was written after that cannot be restored." >"$WORK/short"
}

refuse_version() {
  echo "$1" >&2
  exit "$FINAL"
}

fetch() {
  local version=${details%%$'\t'*} timeline
  ((version <= MAJOR)) || refuse_version "It is of PostgreSQL $version. Set majorVersion to that."
  [[ -x $(bin_of "$version")/postgres ]] ||
    refuse_version "It is of PostgreSQL $version, which is not installed. Set upgradeFrom: $version, and run pulumi up."
  timeline=$(timeline_of "$version")
  install -d -m 700 -o postgres -g postgres "$3"
  # A restore empties its spool, and the server that still runs is writing to the real one.
  quietly "$1" restore --pg1-path "$3" --set "$2" --target-timeline "$timeline" --spool-path "$WORK/socket/spool"
  BIN=$(bin_of "$version") recover "$3" "$timeline"
  [[ $TARGET ]] || note_gap "$3" "$version"
  ((version < MAJOR)) || return 0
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

# What is noted there of the WAL of other data must not count for this.
swapped() { rm -rf "${SPOOL:?}"/*; }

# The restored data may have begun a timeline in the archive, which a later restore would follow. This begins a newer one.
put_back() { TARGET='' recover "$DATA" current; }

# An earlier try at the move may have archived other WAL under the names that come next. So this replays none of that, and
# begins a timeline too.
moved_in() {
  [[ -d $DATA ]] || return 0
  chown --recursive postgres: "$CLUSTERS"
  ONLY_HISTORY=yes put_back
}

engine_report() {
  local last late problem='' state=ok
  IFS='|' read -r last late <<<"$(sql "$SOCKETS" "SELECT extract(epoch FROM last_archived_time)::bigint,
    nullif(last_failed_time > coalesce(last_archived_time, '-infinity'), false) FROM pg_stat_archiver" 2>/dev/null)"
  [[ $late ]] || late=$(find "$DATA/pg_wal/archive_status" -name '*.ready' -mmin "+$LATE_MINUTES" -print -quit 2>/dev/null) || true
  [[ -z $late ]] || state=failed problem="WAL is not reaching every repository. \`croft logs\` shows why."
  fact repository wal "$state" "${last:+$(iso "$last")}" "$problem"
  [[ -z $problem ]] || causes+=("$problem")
}
