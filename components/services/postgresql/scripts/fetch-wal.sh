#!/bin/bash
# fetch-wal.sh NAME PATH: PostgreSQL's restore_command, over the repositories listed beside it, and then what was streamed.
# PostgreSQL takes any status up to 125 for the end of the archive, and would open with rows missing. So a failure exits with
# more, unless the file is whole elsewhere or older data is allowed.
#
# Inputs, from the environment: ALLOW_OLDER, and ONLY_HISTORY, which hides all but the timelines' histories
[[ -z $ONLY_HISTORY || $1 == *.history ]] || exit 1
folder=${0%/*}
repositories=$(sort --unique "$folder/readable") || exit 255

from_stream() {
  local file
  # awk would compare names of digits alone as numbers, and find several.
  file=$(awk -F '\t' -v name="$1" '$2 == name "" { print $4 }' "$folder/streamed")
  # The receiver renames a segment once it is whole.
  for file in "$file" "${file%.partial}"; do
    [[ $file != *.partial || $outcome == 1 ]] || continue
    if [[ -f $file ]] && cp "$file" "$2"; then
      echo "$file" >>"$folder/socket/from-stream"
      exit 0
    fi
    [[ ! -f $file || $ALLOW_OLDER ]] || exit 255
  done
}

outcome=1
for repository in $repositories; do
  pgbackrest --config "$folder/pgbackrest-$repository.conf" --stanza main --pg1-path "$PWD" archive-get "$1" "$2"
  case $? in
    0) exit 0 ;;
    1) ;;
    *) [[ $ALLOW_OLDER ]] || outcome=255 ;;
  esac
done
from_stream "$@"
exit "$outcome"
