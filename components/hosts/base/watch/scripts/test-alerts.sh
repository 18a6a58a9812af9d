#!/bin/bash
# Has the server send a test message to each webhook, as it would an alert.
#
# Input, from job.env: WATCH, the script that does so
source job-lib.sh

[[ ! -f $WATCH ]] || exec bash "$WATCH" test
