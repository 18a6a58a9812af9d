#!/bin/bash
# Waits until Valkey answers.
source "${BASH_SOURCE%/*}/valkey.sh"

within "${HEALTH_LIMIT:-30}" valkey ping &>/dev/null || fail "Valkey does not answer."
