#!/bin/bash
# Restarts the service of the release that is in place, and checks it.
# shellcheck source=/dev/null
source lib.sh

require_release
restart_service
