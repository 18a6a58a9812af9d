#!/bin/bash
# Reboots, once this job has had time to answer. The mark is in memory, so only the reboot removes it.
# shellcheck source=/dev/null
source lib.sh

touch /run/croft-rebooting
systemd-run --quiet --on-active 1 --timer-property AccuracySec=100ms systemctl reboot
