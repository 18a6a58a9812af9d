#!/bin/bash
# Fails where Valkey refuses writes, or soon will.
source "${BASH_SOURCE%/*}/valkey.sh"

FULL_PERCENT=90

[[ $(info persistence aof_last_bgrewrite_status) == ok ]] ||
  fail "Valkey could not compact its data on disk, which keeps growing. \`croft logs\` shows why."
[[ $(info memory maxmemory_policy) == noeviction ]] || exit 0
limit=$(info memory maxmemory)
used=$((100 * $(info memory used_memory) / limit))
((used < FULL_PERCENT)) ||
  fail "Valkey uses $used% of its $(numfmt --to iec-i "$limit"), and refuses writes beyond that. Raise maxMemory, or delete keys."
