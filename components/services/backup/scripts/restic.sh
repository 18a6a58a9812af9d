#!/bin/bash
# The engine for a container's folder. A first pass copies it while the container runs. A second, with the container
# paused, copies only what has changed since, and only that one becomes a backup.
#
# Inputs: those of common.sh, and CONTAINER from backup.env
source "${BASH_SOURCE%/*}/choose.sh"

RESUME=$SLOT-resume

tool() (
  local options=()
  locate "$1"
  export RESTIC_PASSWORD=$repo_key RESTIC_CACHE_DIR=/var/cache/$SLOT-restic RESTIC_REPOSITORY=$repo_folder
  if [[ $repo_store == s3 ]]; then
    export AWS_ACCESS_KEY_ID=$S3_ACCESS_KEY AWS_SECRET_ACCESS_KEY=$S3_SECRET_KEY AWS_SESSION_TOKEN=${S3_SESSION_TOKEN:-}
    RESTIC_REPOSITORY=s3:$S3_URL/$S3_BUCKET/$repo_prefix
    options=(-o "s3.region=$S3_REGION" -o "s3.bucket-lookup=$S3_LOOKUP")
    [[ $S3_TLS != ca ]] || options+=(--cacert "$FILES$S3_CA")
    [[ $S3_TLS != unverified ]] || options+=(--insecure-tls)
  else
    options=(--no-cache)
  fi
  exec timeout --foreground --kill-after 5 "${LIMIT:-0}" restic "${options[@]}" "${@:2}"
)

# A service may well keep its folder empty, or empty it, so only a volume that never held it counts as new.
is_new() { [[ ! -e $SLOT_READY && (! -e $DATA || -z $(ls -A "$DATA")) ]]; }

backups() {
  tool "$1" snapshots --no-lock --json | tee "$WORK/$1.snapshots" | jq --raw-output '
    map((.tags // [] | map({ croft: "full", replaced: "replaced" }[.] // empty)[0] // empty) as $type
      | [(.time | sub("\\.\\d+"; "") | fromdateiso8601) + 1, .short_id, $type, .summary.total_bytes_processed // 0])
    | sort_by(.[0])[] | @tsv'
}

# restic passes over a snapshot that it cannot read, and that may be the newest. This follows `backups`.
index() {
  local stored
  stored=$(tool "$1" list snapshots --no-lock | wc --lines)
  (($(jq length "$WORK/$1.snapshots") >= stored)) || fail "One of its snapshots is damaged."
}

# The repositories' copies of one backup have the same time.
is_older() { ((time < $(head --lines 1 "$WORK/backups" | cut --fields 2))); }

snapshot() { tool "$1" backup --json --quiet --host "$SERVER" --tag draft "${@:2}" "$DATA"; }

begin() {
  look_at "$1"
  # restic would close the folders above it too, and a neighbour's repository is in there.
  [[ $1 != local ]] || install -d -m 700 "$LOCAL_PATH"
  if [[ $found ]]; then tool "$1" unlock; else tool "$1" init; fi
  if [[ ! -e $WORK/began ]]; then
    touch --date '1 second ago' "$WORK/began"
    sync --file-system "$DATA"
  fi
  # Status 3 means that a file went away while it was read.
  snapshot "$1" || (($? == 3))
}

# Changes if the container is started, stopped, replaced or resumed.
state_of_service() {
  systemctl show --value --property InvocationID "$UNIT"
  docker container inspect --format '{{.State.Status}} {{.State.StartedAt}}' "$CONTAINER" "$CONTAINER-next" 2>/dev/null || true
}

# The service's container, the one that is taking its place, and those of jobs and `croft run`, which have the same folders.
writers() { docker ps --quiet --filter "status=$1" --filter "name=^($CONTAINER(-next)?|$SLOT-run-.*)\$" 2>/dev/null || true; }

note_held() {
  state_of_service >"$WORK/held"
  echo "$EPOCHSECONDS" >"$WORK/held-at"
}

hold() {
  local running
  mapfile -t running < <(writers running)
  if ((${#running[@]})); then
    # This resumes the container even if the backup is killed.
    systemctl stop "$RESUME.timer" 2>/dev/null || true
    systemd-run --quiet --collect --unit "$RESUME" --on-active "$((MAX_PAUSE + 5))" --timer-property AccuracySec=1s \
      docker unpause "${running[@]}"
    # One may have ended since.
    docker pause "${running[@]}" >/dev/null || [[ -z $(writers running) ]]
  fi
  note_held
  # A write to a mapped page changes the file's times only if the page was clean. So every file that has changed since
  # the first pass began gets a new change time, which makes restic read it again.
  sync --file-system "$DATA"
  find "$DATA" -type f -cnewer "$WORK/began" -exec chmod u+ {} +
}

copy() {
  local at left too_long="The backup needed to pause the service for over $MAX_PAUSE seconds. Raise backup.maxPause."
  at=$(<"$WORK/held-at")
  left=$((at + MAX_PAUSE - EPOCHSECONDS))
  ((left > 0)) || fail "$too_long"
  LIMIT=$left snapshot "$1" --time "$(date --date "@$at" '+%F %T')" >"$WORK/$1.json" || {
    ((EPOCHSECONDS < at + MAX_PAUSE)) || fail "$too_long"
    exit 1
  }
  state_of_service | cmp --silent - "$WORK/held" && return
  # Nothing is wrong with the repository, so the next backup is due at once.
  rm --force "$BACKUP_STATE/$1.attempt"
  fail "The service was restarted while its data was being copied."
}

release() {
  writers paused | xargs --no-run-if-empty docker unpause &>/dev/null || true
  systemctl stop "$RESUME.timer" 2>/dev/null || true
}

finish() {
  tool "$1" tag --set "${TAG:-croft}" "$(jq --exit-status --raw-output '.snapshot_id // empty' "$WORK/$1.json")"
}

# This follows `backups` too.
keep() {
  local old
  old=$(jq --raw-output --argjson count "$2" '
    sort_by(.time) | map(select(.tags == ["croft"])) as $all | ($all[:-$count][-1].time // "") as $expired
    | ($all[:-$count] + map(select(.tags == ["draft"] or (.tags == ["replaced"] and .time < $expired))))[].id' \
    "$WORK/$1.snapshots")
  # shellcheck disable=SC2086 # Each id is a word.
  [[ -z $old ]] || tool "$1" forget --prune $old 2>"$WORK/forget" ||
    fail "$(head --lines 1 "$WORK/forget" | cut --characters -300). If the repository is damaged, move its folder aside to start a new repository."
}

fetch() {
  tool "$1" restore --no-lock --quiet --verify --sparse --target "$3.tree" "$2"
  mv --no-target-directory "$3.tree$DATA" "$3"
  # The folder may be open to all, and the one that kept the host's users out is left behind.
  chmod 700 "${3%/*}"
}

examine() { tool "$1" check --quiet; }

before_restore() { :; }

# Its own tag keeps it from counting as the newest backup, as it may be of the very damage that the restore is to undo.
save_present() {
  TAG=replaced take "${REPOSITORIES[@]}" >/dev/null
  echo "notice: To undo this restore, restore to $(iso "$(recall "${REPOSITORIES[0]}" success)")."
}

how_far() { :; }
swapped() { :; }
undo_time() { :; }
put_back() { :; }
moved_in() { :; }
engine_report() { :; }
