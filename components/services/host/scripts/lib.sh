#!/bin/bash
# What every job starts with.
set -euo pipefail
# shellcheck source=/dev/null
source job.env

ID_FILE=/etc/croft/server-id

fail() {
  echo "$*"
  exit 1
}

# A rebuilt server has the address and the host key of the one before it, and only this tells them apart.
is_this_server() {
  [[ -f $ID_FILE && $(<"$ID_FILE") == "$SERVER_ID" ]]
}

# contains WORD LIST...
contains() {
  local item
  for item in "${@:2}"; do [[ $item != "$1" ]] || return 0; done
  return 1
}

# same_file FILE PATH MODE
same_file() {
  cmp --silent "$1" "$2" && [[ $(stat --format %a "$2") == "$3" ]]
}

# put FILE PATH MODE: no reader, and no crash, sees half a file.
put() {
  install -D -m "$3" "$1" "$2.croft-new"
  sync "$2.croft-new"
  mv --force "$2.croft-new" "$2"
}
