#!/bin/bash
# Restarts the service of the release that is in place, and checks it.
source job-lib.sh

require_release
restart_service
