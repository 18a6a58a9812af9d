#!/bin/bash
# Says whether the reboot has happened, and if so waits until the service is healthy.
source job-lib.sh

[[ ! -e /run/croft-rebooting ]] || exit 0
fact rebooted
systemctl is-system-running --wait >/dev/null || true
if load_release; then await_service; fi
