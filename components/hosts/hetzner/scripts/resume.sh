#!/bin/bash
# Undoes stop.sh, whether or not the server has lost its power since.
source job-lib.sh

systemctl is-system-running --wait >/dev/null || true
systemctl start multi-user.target
if load_release; then await_service; fi
for unit in $(shared_units); do require_running "$unit"; done
