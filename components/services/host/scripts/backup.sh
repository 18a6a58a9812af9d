#!/bin/bash
# Runs the host's own backup command.
# shellcheck source=/dev/null
source lib.sh

require_release
[[ -x $BACKUP_COMMAND ]] || fail "This service takes no backups."
CROFT_FACTS=yes exec "$BACKUP_COMMAND" "${ARGUMENTS[@]}"
