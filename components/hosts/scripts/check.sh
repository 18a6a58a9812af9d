#!/bin/bash
# Waits until the service of the release that is in place is healthy.
source job-lib.sh

if load_release; then await_service; fi
