#!/bin/bash
# Removes the backups that the retention no longer needs. That counts from the newest backup, and not from now, so that nothing
# expires while backups fail.
source "${BASH_SOURCE%/*}/common.sh"

# last_full_before TIME LIST...
last_full_before() { awk -v time="$1" '$3 == "full" && $1 <= time && $1 > last { last = $1 } END { print last + 0 }' "${@:2}"; }

remove_repository() {
  local urls listing
  locate "$1"
  if [[ $repo_store == local ]]; then
    rm -rf "$repo_folder"
    return
  fi
  while true; do
    look_at "$1" 1000
    [[ $found ]] || return 0
    mapfile -t urls < <(grep --only-matching --perl-regexp '(?<=<Key>)[^<]+' <<<"$listing")
    ask_store --fail-early --request DELETE "${urls[@]/#/"$S3_BUCKET_URL"}" >/dev/null
  done
}

# An earlier key's repository goes as a whole, once a later full backup is as old as the retention.
expire_earlier() {
  local id repository cutoff newest horizon lists=("$WORK/$1.list") earlier=()
  cutoff=$(($(tail --lines 1 "$WORK/$1.list" | cut --fields 1) - RETENTION))
  for id in "${EARLIER[@]}"; do
    look_at "$1@$id"
    [[ $found ]] || continue
    earlier+=("$1@$id") lists+=("$WORK/$1@$id.list")
    capture backups "$1@$id" >"${lists[-1]}"
  done
  for repository in "${earlier[@]}"; do
    newest=$(tail --lines 1 "$WORK/$repository.list" | cut --fields 1)
    # One with no backup to show, such as one that is half removed, waits for a backup of the present key.
    if [[ $newest ]]; then horizon=$(last_full_before "$cutoff" "${lists[@]}"); else horizon=$(last_full_before "$cutoff" "${lists[0]}"); fi
    ((${newest:-0} >= horizon)) || remove_repository "$repository"
  done
}

expire() {
  local count
  look_at "$1"
  [[ $found ]] || return 0
  backups "$1" >"$WORK/$1.list"
  count=$(awk -v retention="$RETENTION" '
    { newest = $1 }
    $3 == "full" { fulls[NR] = $1 }
    END { for (i in fulls) kept += (fulls[i] > newest - retention); print kept + 1 }' "$WORK/$1.list")
  keep "$1" "$count"
  [[ ! -s $WORK/$1.list ]] || ((${#EARLIER[@]} == 0)) || expire_earlier "$1"
}
