#!/bin/bash
# A release's restore and finish hooks.
case ${0##*/} in
  restore.sh) CROFT_ROOT=$RELEASE/files exec bash "$RELEASE/files/usr/local/sbin/croft-backup" first-start ;;
  *) exec /usr/local/sbin/croft-backup after-release ;;
esac
