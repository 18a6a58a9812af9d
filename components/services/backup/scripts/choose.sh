#!/bin/bash
# Finds the backup that gives the newest data, or that of $TARGET, and fetches it. One that is unusable is passed over, but
# older data is taken only with $ALLOW_OLDER.
#
# Inputs, from restore.sh: SCRATCH, a folder to fetch to, and UNCHANGED, which says where a failure leaves the service
source "${BASH_SOURCE%/*}/common.sh"

# stop CAUSE: ends a restore that could go on with older data.
stop() {
  local way="croft backup restore $SELECTOR${TARGET:+ --to $(date --date "@$TARGET" +%FT%T.%6NZ)} --allow-older"
  [[ -z $ALLOW_OLDER ]] || fail "$1"$'\n'"$UNCHANGED"
  fail "$1"$'\n'"$UNCHANGED"$'\n'"    fix: resolve the cause and try again; or, to accept older data, run: $way"
}

index_if_used() {
  look_at "$1"
  [[ -z $found ]] || index "$1"
}

# Lists the backups from before $TARGET in $WORK/backups, newest first. That is empty only where every repository could be
# read, and none has one.
find_backups() {
  local repository problem unreadable=''
  : >"$WORK/readable"
  : >"$WORK/archive"
  : >"$WORK/found"
  for repository in $(all_repositories); do
    capture survey "$repository" >>"$WORK/found"
    problem=''
    ((status == 0)) || problem=$reason
    capture index_if_used "$repository"
    [[ $status != 0 || $problem ]] || continue
    unreadable="The backup repository $repository cannot be read: ${problem:-$reason}"
    # With no index, it may hold newer data than the others, unless those have a later key.
    [[ $status == 0 || $ALLOW_OLDER || ($repository == *@* && -s $WORK/found) ]] || stop "$unreadable"
    echo "notice: $unreadable"
  done >"$WORK/notices"
  # Of two that are equally new, the local one is faster to fetch.
  awk -v target="$TARGET" 'target == "" ? $4 != "replaced" : $2 <= target + 0' "$WORK/found" | tac | sort --stable -k2,2nr -k1,1 >"$WORK/backups"
  [[ -s $WORK/backups || -z $unreadable ]] || fail "$unreadable"$'\n'"$UNCHANGED"
}

# pick LINE: sets `source`, `time`, `id`, `bytes` and `details` from that line of the list.
pick() {
  # shellcheck disable=SC2034 # The other parts read them.
  IFS=$'\t' read -r source time id _ bytes details < <(sed --quiet "$1p" "$WORK/backups")
}

used_bytes() { df --block-size 1 --output=used "$SCRATCH" | tail --lines 1; }

# show_progress PID: for as long as that process runs, and less often as that goes on.
show_progress() {
  local before doing fetched pause=5
  before=$(used_bytes)
  while sleep "$pause" && [[ -d /proc/$1 ]]; do
    ((pause >= 60)) || pause=$((pause + 1))
    doing=$(how_far) fetched=$(($(used_bytes) - before))
    fetched=$((fetched < 0 ? 0 : fetched < bytes ? fetched : bytes))
    progress "Restoring the backup of $(iso "$time") from $source: ${doing:-"$(numfmt --to iec "$fetched") of $(numfmt --to iec "$bytes")"}"
  done
}

# Fetches the first usable backup of the list into $SCRATCH/data, and leaves it picked.
fetch_newest() {
  local line count reporter failures=() passed=0
  count=$(wc --lines <"$WORK/backups")
  for ((line = 1; line <= count; line++)); do
    pick "$line"
    if [[ -z $ALLOW_OLDER ]] && is_older; then
      stop "${failures[0]:-No backup contains the newest data.}"$'\n'"The next backup, of $(iso "$time") in $source, has older data."
    fi
    rm -rf "${SCRATCH:?}"/* "$WORK/short"
    show_progress "$$" &>/dev/null 5>&- 6>&- 9>&- &
    reporter=$!
    capture fetch "$source" "$id" "$SCRATCH/data" >/dev/null
    kill -KILL "$reporter" 2>/dev/null || true
    wait "$reporter" 2>/dev/null || true
    if ((status == 0)); then passed=1 && break; fi
    failures+=("The backup $id in $source cannot be restored: $reason")
    ((status != FINAL)) || stop "${failures[-1]}"
  done
  ((passed)) || fail "${failures[0]}"$'\n'"No other backup can be restored either. $UNCHANGED"
  [[ ! -e $WORK/short || $ALLOW_OLDER ]] || stop "$(<"$WORK/short")"

  cat "$WORK/notices"
  [[ ! -e $WORK/short ]] || echo "notice: $(<"$WORK/short")"
  ((${#failures[@]} == 0)) || echo "notice: ${#failures[@]} of the backups could not be used. ${failures[0]}"
}
