#!/bin/bash
# What the parts of croft-backup share. A repository is called `local` or `s3`, and that of an earlier key `local@ID` or `s3@ID`.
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
#   how_far                             what a fetch is doing, once the bytes on the disk no longer tell
#   examine REPO FOLDER                 checks a repository, and what was fetched from it
#   before_restore, swapped, put_back   run before a fetch, after the data was replaced, and after that was undone
#   moved_in                            runs before data from another server is first used, where a repository has files
#   save_present                        makes sure that the data which is about to be replaced can be restored
#   undo_time                           runs after the swap. It prints the moment that undoes it, unless save_present has
#   engine_report                       further lines of status. It adds any problem to `causes`
#
# Inputs, from backup.env, for every script that includes this:
#   ENGINE, SERVER, REPOSITORIES               the engine's name, the server's, and the repositories in their order
#   SELECTOR                                   the name by which the croft command finds this slot
#   DATA, UNIT, IN_PARTS                       the folder, the unit that uses it, and whether its entries are kept apart
#   RESCUE                                     where a first release leaves its files, in case its restore fails
#   BACKUP_UNIT, BACKUP_VOLUME, BACKUP_MOUNT   the unit that backs up, and the volume with its unit
#   LOCAL_PATH, S3_PREFIX, S3_CA               the repositories' places, and the store's CA
#   KEY_ID                                     that of the present key. Both places end in it, unless it is `first`
#   DRILL_UNIT, SCRATCH_DISKS                  the unit of the drills, and where they may restore to
#   INTERVAL, OFFSET, FULL_INTERVAL, RETENTION, MAX_PAUSE   in seconds
#   DRILL_INTERVAL, DRILL_LIMIT                the seconds between drills, or 0 for none, and the most that one may take
# From secrets.env: KEY, EARLIER and EARLIER_KEYS (the ids and values of the keys before it), HEARTBEAT_URL, S3_URL, S3_BUCKET,
# S3_BUCKET_URL, S3_REGION, S3_LOOKUP, S3_TLS, S3_ACCESS_KEY, S3_SECRET_KEY, S3_SESSION_TOKEN.
# From main.sh: WORK, a folder in memory, the options FULL, TARGET and ALLOW_OLDER, DRILLING, which is set in a drill,
# ONE_REPOSITORY, which is set by --from, and ONLY_FROM, where that names a repository of an earlier key.
# shellcheck source=slot-lib.sh
source "${BASH_SOURCE%/*}/../slot-lib.sh"
# shellcheck source=/dev/null
source "$FILES$SLOT_SETTINGS/backup/backup.env"
# shellcheck source=/dev/null
source "$FILES$SLOT_SETTINGS/backup/secrets.env"

# shellcheck disable=SC2034 # The other parts read it.
FINAL=99

iso() { printf '%(%FT%TZ)T\n' "${1%.*}"; }

# On the server's own disk, so that a full volume can still be reported.
remember() {
  mkdir -p "$BACKUP_STATE"
  echo "$3" >"$BACKUP_STATE/$1.$2.new"
  mv "$BACKUP_STATE/$1.$2.new" "$BACKUP_STATE/$1.$2"
}

recall() { [[ ! -e $BACKUP_STATE/$1.$2 ]] || echo "$(<"$BACKUP_STATE/$1.$2")"; }

# The repositories, and after them those of the earlier keys.
all_repositories() {
  local id
  if [[ ${ONLY_FROM:-} ]]; then echo "$ONLY_FROM" && return; fi
  printf '%s\n' "${REPOSITORIES[@]}"
  for id in "${EARLIER[@]}"; do printf "%s@$id\n" "${REPOSITORIES[@]}"; done
}

# locate REPO: sets `repo_store`, which is local or s3, `repo_key`, `repo_folder` and `repo_prefix`.
# shellcheck disable=SC2034 # The engines read the key.
locate() {
  local i ending=-${1#*@}
  repo_store=${1%@*} repo_key=$KEY repo_folder=$LOCAL_PATH repo_prefix=$S3_PREFIX
  for i in "${!EARLIER[@]}"; do
    [[ $1 == *@"${EARLIER[i]}" ]] || continue
    ending=${ending#-first} repo_key=${EARLIER_KEYS[i]}
    repo_folder=${LOCAL_PATH%-"$KEY_ID"}$ending repo_prefix=${S3_PREFIX%-"$KEY_ID"}$ending
  done
}

# As `attempt`, and sets `reason` from the command's errors.
capture() {
  local errors
  errors=$(mktemp -p "$WORK")
  attempt "$@" 2>"$errors"
  reason=$(tail --lines 12 "$errors" | tr --squeeze-repeats '[:space:]' ' ' | cut --characters -1500)
  reason=${reason% }
  reason=${reason:-"$1 ended with status $status"}
}

curl_keys() {
  curl_setting user "$S3_ACCESS_KEY:$S3_SECRET_KEY"
  [[ -z ${S3_SESSION_TOKEN:-} ]] || curl_setting header "x-amz-security-token: $S3_SESSION_TOKEN"
}

# ask_store ARGUMENT...: curl, with the bucket's keys.
ask_store() {
  local options=(--silent --show-error --globoff --fail-with-body --connect-timeout 10 --max-time 60 --retry 1)
  [[ $S3_TLS != ca ]] || options+=(--cacert "$FILES$S3_CA")
  [[ $S3_TLS != unverified ]] || options+=(--insecure)
  curl_keys | curl "${options[@]}" --config - --aws-sigv4 "aws:amz:$S3_REGION:s3" "$@"
}

# look_at REPO [COUNT]: sets `found` where it has any file, and for a bucket `listing`, with that many of them. Only the
# store's own word counts as "none", and all else fails.
look_at() {
  locate "$1"
  if [[ $repo_store == local ]]; then
    mountpoint --quiet "$BACKUP_VOLUME" || fail "The backup volume is not mounted."
    found=
    [[ ! -e $repo_folder ]] || found=$(find "$repo_folder" -type f -print -quit)
    return
  fi
  listing=$(ask_store "$S3_BUCKET_URL?list-type=2&max-keys=${2:-1}&prefix=${repo_prefix//\//%2F}%2F") ||
    fail "Cannot list $S3_BUCKET_URL. $(grep --only-matching --perl-regexp '(?<=<Code>)\w+' <<<"$listing" | tail -1)"
  [[ $listing == *'<ListBucketResult'* ]] || fail "$S3_BUCKET_URL did not answer as an S3 bucket."
  found=$(grep --only-matching --max-count 1 '<Contents>' <<<"$listing" || true)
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
  for repository in $(all_repositories); do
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
