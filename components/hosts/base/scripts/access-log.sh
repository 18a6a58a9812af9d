#!/bin/bash
# Prints the last lines of the proxy's access log, for some sites or for all but those.
#
# Inputs: FOLDER LINES SINCE FOLLOW only|but DOMAIN...
set -euo pipefail
shopt -s nullglob
folder=$1 lines=$2 follow=$4 since=0
# The time is read as journalctl reads it.
[[ -z $3 ]] || since=$(systemd-analyze timestamp -- "$3" | sed --quiet 's/.*UNIX seconds: @//p')

options=(--text --line-buffered --ignore-case --fixed-strings --file /dev/null)
[[ $5 == only ]] || options+=(--invert-match)
for domain in "${@:6}"; do options+=(--regexp "\"host\":\"$domain\"" --regexp "\"host\":\"$domain:"); done

of_sites() { grep "${options[@]}" || (($? == 1)); }

# A crash may have left half a line.
cat /dev/null "$folder"/access-*.log "$folder"/access.lo[g] | of_sites |
  awk -F '"ts":' -v since="$since" 'NF == 2 && /^\{.*\}$/ && $2 + 0 >= since' | tail --lines "$lines"
[[ -z $follow ]] || tail --lines 0 --follow=name --retry "$folder/access.log" 2>/dev/null | of_sites
