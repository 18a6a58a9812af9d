#!/bin/bash
# Reboots, once this job has had time to answer. The mark is in memory, so only the reboot removes it.
source job-lib.sh

hold_slots
touch /run/croft-rebooting
systemd-run --quiet --on-active 1 --timer-property AccuracySec=100ms systemctl reboot
