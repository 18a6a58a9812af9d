#!/bin/bash
# Notes whose the slot is.
#
# Input, from job.env: OWNER
source job-lib.sh

require_this_server
install -d -m 700 "$SLOT_STATE"
echo "$OWNER" >owner
put owner "$SLOT_STATE/owner" 600
