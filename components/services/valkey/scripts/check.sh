#!/bin/bash
# Waits until Valkey answers.
#
# Input, from the environment: HEALTH_LIMIT, which shortens the wait
source "${BASH_SOURCE%/*}/valkey.sh"

within "${HEALTH_LIMIT:-30}" valkey ping &>/dev/null || fail "Valkey does not answer."
