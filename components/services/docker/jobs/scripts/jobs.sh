#!/bin/bash
# Runs a function of scheduled.sh for all jobs of the slot.
#
# Input, from job.env: VERB
source job-lib.sh

require_release
[[ ! -f $SLOT_SCRIPTS/scheduled.sh ]] || exec bash "$SLOT_SCRIPTS/scheduled.sh" "$VERB"
