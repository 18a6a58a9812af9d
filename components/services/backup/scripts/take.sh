#!/bin/bash
# Takes backups, and begins drills, when they are due. One repository's failure never holds up another.
source "${BASH_SOURCE%/*}/expire.sh"
source "${BASH_SOURCE%/*}/report.sh"

RETRY_SECONDS=900
SPARE_MB=64
# After a restore of more than this, those who wait for the service do not wait for its first backup too.
LARGE_MB=256
# The first drill comes this soon, and one that has failed is tried again this soon.
FIRST_DRILL_SECONDS=86400 DRILL_RETRY_SECONDS=21600

# What is known of a repository does not hold for another in its place.
notice_moves() {
  local repository place
  for repository in "${REPOSITORIES[@]}"; do
    if [[ $repository == s3 ]]; then
      place=$S3_BUCKET_URL/$S3_PREFIX
    else
      place=$(grep ^What= "/etc/systemd/system/$BACKUP_MOUNT" || true)${KEY_ID#first}
    fi
    [[ $(recall "$repository" place) != "$place" ]] || continue
    rm --force "$BACKUP_STATE/$repository".*
    remember "$repository" since "$EPOCHSECONDS"
    remember "$repository" place "$place"
  done
}

# step FUNCTION: runs it for each repository in `going`, and drops those where it fails.
step() {
  local repository still=()
  for repository in "${going[@]}"; do
    capture "$1" "$repository" >/dev/null
    if ((status == 0)); then still+=("$repository"); else echo "$reason" >"$WORK/$repository.error"; fi
  done
  going=("${still[@]}")
}

# What is left stays free for the removal of old backups, which has to write too.
has_room() {
  [[ $1 != local ]] || (($(df --block-size 1M --output=avail "$BACKUP_VOLUME" | tail --lines 1) >= SPARE_MB)) ||
    fail "The backup volume is full. Raise backupSize, or shorten backup.retention."
}

take() {
  local repository time going=("$@") began=$EPOCHSECONDS failed=0
  [[ -e $SLOT_READY ]] || fail "The data volume is not mounted, or its data has not been restored or created yet."
  notice_moves
  for repository; do remember "$repository" attempt "$began"; done

  step has_room
  step begin
  if ((${#going[@]})); then
    capture hold >/dev/null
    if ((status != 0)); then
      for repository in "${going[@]}"; do echo "$reason" >"$WORK/$repository.error"; done
      going=()
    fi
    step copy
    release
    step finish
  fi

  for repository; do
    capture expire "$repository" >/dev/null
    if contains "$repository" "${going[@]}"; then
      # The time that the list of backups gives, which is the one to restore to.
      time=$(tail --lines 1 "$WORK/$repository.list" 2>/dev/null | cut --fields 1) || true
      remember "$repository" success "${time:-$EPOCHSECONDS}"
    fi
    [[ $status == 0 || -e $WORK/$repository.error ]] || echo "Old backups were not removed: $reason" >"$WORK/$repository.error"
    if [[ -e $WORK/$repository.error ]]; then
      failed=1
      # Without the note of this attempt, the next is due at once, and nothing is wrong yet.
      [[ ! -e $BACKUP_STATE/$repository.attempt ]] || remember "$repository" error "$(<"$WORK/$repository.error")"
      echo "The backup to $repository failed: $(<"$WORK/$repository.error")" >&2
    else
      rm --force "$BACKUP_STATE/$repository.error"
      fact taken "$repository" "$(iso "$(recall "$repository" success)")"
    fi
  done
  ((failed == 0)) || exit 1
  beat
}

# Tells the monitor, but only while all is well.
beat() {
  [[ $HEARTBEAT_URL ]] && report &>/dev/null || return 0
  curl_setting url "$HEARTBEAT_URL" |
    curl --silent --globoff --fail --max-time 10 --retry 2 --output /dev/null --config - ||
    echo "The heartbeat URL did not answer: curl's status was $?." >&2
}

is_due() {
  local success attempt
  success=$(recall "$1" success) attempt=$(recall "$1" attempt)
  [[ $attempt ]] || return 0
  if ((${success:-0} < attempt)) || [[ -e $BACKUP_STATE/$1.error ]]; then
    ((EPOCHSECONDS - attempt >= (INTERVAL < RETRY_SECONDS ? INTERVAL : RETRY_SECONDS)))
  else
    (((EPOCHSECONDS - OFFSET) / INTERVAL != (attempt - OFFSET) / INTERVAL))
  fi
}

is_drill_due() {
  local ended problem wait=$DRILL_INTERVAL
  ((DRILL_INTERVAL)) && [[ $(recall "$1" success) ]] || return 1
  read -r ended _ problem <<<"$(recall "$1" drill)"
  [[ -z $problem ]] || wait=$DRILL_RETRY_SECONDS
  [[ $ended ]] || ended=$(recall "$1" since) wait=$FIRST_DRILL_SECONDS
  ((EPOCHSECONDS - ended >= (wait < DRILL_INTERVAL ? wait : DRILL_INTERVAL)))
}

# The drill waits for its turn, which comes after any backup that is due.
begin_drill() {
  [[ -e $BACKUP_STATE/$1.drill-due ]] || remember "$1" drill-due "$EPOCHSECONDS"
  systemctl start --no-block "$DRILL_UNIT"
}

take_due() {
  local repository due=()
  exec 9>"$BACKUP_LOCK"
  flock --nonblock 9 || return 0
  notice_moves
  for repository in "${REPOSITORIES[@]}"; do
    if is_drill_due "$repository"; then begin_drill "$repository"; else rm --force "$BACKUP_STATE/$repository.drill-due"; fi
    if is_due "$repository"; then due+=("$repository"); fi
  done
  ((${#due[@]} == 0)) || take "${due[@]}"
}

# A new host or repository gets its first backup at once. The release stands whatever comes of it.
after_release() {
  local repository restored
  restored=$(recall data restored)
  rm --force "$BACKUP_STATE/data.restored"
  notice_moves
  for repository in "${REPOSITORIES[@]}"; do
    [[ -z $(recall "$repository" attempt) ]] || continue
    stop_drill
    if ((${restored:-0} > LARGE_MB)); then
      systemctl start --no-block "$BACKUP_UNIT"
      echo "notice: A backup of the restored data has begun. \`croft status\` will show how it went."
      break
    fi
    timeout 2m systemctl start "$BACKUP_UNIT" &>/dev/null || (($? != 124)) ||
      echo "notice: The first backup is still running. \`croft status\` will show how it went."
    break
  done
  for repository in "${REPOSITORIES[@]}"; do
    [[ ! -e $BACKUP_STATE/$repository.error ]] || echo "notice: The last backup to $repository failed: $(recall "$repository" error)"
  done
}
