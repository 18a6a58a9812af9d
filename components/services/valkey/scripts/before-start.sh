#!/bin/bash
# Gives Valkey its data, its users and its memory limit.
#
# Inputs, from valkey.env: MAX_MEMORY in bytes or, where that is empty, MEMORY_PART, which divides the server's memory
source "${BASH_SOURCE%/*}/valkey.sh"

if [[ $VALKEY_DATA ]]; then
  install -d -m 700 "$VALKEY_DATA"
  # The data outlives the server, and the next one may give the user another id.
  chown --recursive valkey:valkey "$VALKEY_DATA"
fi
echo "maxmemory ${MAX_MEMORY:-$(($(meminfo MemTotal) / MEMORY_PART))}" | put /dev/stdin "$RUNTIME/memory.conf" 644
head --bytes 24 /dev/urandom | base64 --wrap 0 | put /dev/stdin "$RUNTIME/password" 600
write_users
