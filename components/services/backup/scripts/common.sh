#!/bin/bash
# What the parts of croft-backup share. A repository is called `local` or `s3`.
#
# An engine supplies:
#   tool REPO ARG...                    its program, on one repository
#   is_new                              whether the data volume has yet to get the service's data
#   backups REPO                        a line for each, oldest first: second of completion, id, type, bytes, and
#                                       fields of its own. The type is full, incr, or replaced
#   index REPO                          notes what tells whether a fetch has the newest data, or fails if nothing does
#   is_older                            whether the backup in `time` and `details` is known to give older data
#   begin REPO, hold, copy REPO, release, finish REPO
#                                       the steps of a backup
#   keep REPO COUNT                     removes all but that many full backups, and frees their space
#   fetch REPO ID FOLDER                restores to FOLDER, up to $TARGET where that is set. It says in $WORK/short
#                                       why its data is not the newest, and exits with $FINAL if no other backup can help
#   examine REPO FOLDER                 checks a repository, and what was fetched from it
#   before_restore, swapped, put_back   run before a fetch, after the data was replaced, and after that was undone
#   moved_in                            runs before data from another server is first used, where a repository has files
#   save_present                        makes sure that the data which is about to be replaced can be restored
#   engine_report                       further lines of status
#
# Inputs, from backup.env, for every script that includes this:
#   ENGINE, SERVER, REPOSITORIES               the engine's name, the server's, and the repositories in their order
#   SELECTOR                                   the name by which the croft command finds this slot
#   DATA, UNIT, IN_PARTS                       the folder, the unit that uses it, and whether its entries are kept apart
#   RESCUE                                     where a first release leaves its files, in case its restore fails
#   BACKUP_UNIT, BACKUP_VOLUME, BACKUP_MOUNT   the unit that backs up, and the volume with its unit
#   LOCAL_PATH, S3_PREFIX, S3_CA               the repositories' places, and the store's CA
#   INTERVAL, OFFSET, FULL_INTERVAL, RETENTION, MAX_PAUSE   in seconds
# From secrets.env: KEY, HEARTBEAT_URL, S3_URL, S3_BUCKET, S3_BUCKET_URL, S3_REGION, S3_LOOKUP, S3_TLS, S3_ACCESS_KEY,
# S3_SECRET_KEY, S3_SESSION_TOKEN. From main.sh: WORK, a folder in memory, and the options FULL, TARGET and ALLOW_OLDER.
# shellcheck source=slot-lib.sh
source "${BASH_SOURCE%/*}/../slot-lib.sh"
# shellcheck source=/dev/null
source "$FILES$SLOT_SETTINGS/backup/backup.env"
# shellcheck source=/dev/null
source "$FILES$SLOT_SETTINGS/backup/secrets.env"

# shellcheck disable=SC2034 # The other parts read it.
FINAL=99

iso() { date --date "@$1" +%FT%TZ; }

# As `attempt`, and sets `reason` from the command's errors.
capture() {
  local errors
  errors=$(mktemp -p "$WORK")
  attempt "$@" 2>"$errors"
  reason=$(tail --lines 12 "$errors" | tr --squeeze-repeats '[:space:]' ' ' | cut --characters -1500)
  reason=${reason% }
  reason=${reason:-"$1 ended with status $status"}
}

# Backups, restores and checks take turns. A program that outlives this one must close descriptor 9.
take_turn() {
  exec 9>"$BACKUP_LOCK"
  flock "$@" 9
}

# A line of curl's config, which keeps a secret out of its arguments.
curl_setting() {
  local value=${2//\\/\\\\}
  printf '%s = "%s"\n' "$1" "${value//\"/\\\"}"
}

curl_keys() {
  curl_setting user "$S3_ACCESS_KEY:$S3_SECRET_KEY"
  [[ -z ${S3_SESSION_TOKEN:-} ]] || curl_setting header "x-amz-security-token: $S3_SESSION_TOKEN"
}

# Sets `found` where a repository has any file. Only the store's own word counts as "none", and all else fails.
look_at() {
  local answer options=(--silent --show-error --globoff --fail-with-body --connect-timeout 10 --max-time 60 --retry 1)
  if [[ $1 == local ]]; then
    mountpoint --quiet "$BACKUP_VOLUME" || fail "The backup volume is not mounted."
    found=
    [[ ! -e $LOCAL_PATH ]] || found=$(find "$LOCAL_PATH" -type f -print -quit)
    return
  fi
  [[ $S3_TLS != ca ]] || options+=(--cacert "$FILES$S3_CA")
  [[ $S3_TLS != unverified ]] || options+=(--insecure)
  answer=$(curl_keys | curl "${options[@]}" --config - \
    --aws-sigv4 "aws:amz:$S3_REGION:s3" "$S3_BUCKET_URL?list-type=2&max-keys=1&prefix=${S3_PREFIX//\//%2F}%2F") ||
    fail "Cannot list $S3_BUCKET_URL. $(grep --only-matching --perl-regexp '(?<=<Code>)\w+' <<<"$answer" | tail -1)"
  [[ $answer == *'<ListBucketResult'* ]] || fail "$S3_BUCKET_URL did not answer as an S3 bucket."
  found=$(grep --only-matching --max-count 1 '<Contents>' <<<"$answer" || true)
}

# Prints a repository's backups after its name, and notes in $WORK/readable that it has files.
survey() {
  look_at "$1"
  [[ $found ]] || return 0
  backups "$1" | sed "s/^/$1\t/"
  echo "$1" >>"$WORK/readable"
}

list() {
  local repository time id type bytes failed=0
  for repository in "${REPOSITORIES[@]}"; do
    capture survey "$repository" >"$WORK/list"
    if ((status != 0)); then
      failed=1
      echo "The repository $repository cannot be read: $reason" >&2
    fi
    while read -r _ time id type bytes _; do
      fact backup "$repository" "$(iso "$time")" "$type" "$bytes" "$id"
    done <"$WORK/list"
  done
  return "$failed"
}
