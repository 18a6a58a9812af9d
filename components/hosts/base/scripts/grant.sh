#!/bin/bash
# Puts, compares or removes one file of the rules that the host's firewall includes.
#
# Inputs: the file `rule` and, from job.env, ACTION, GRANT (its path) and RULES (the file that includes it)
source job-lib.sh

case $ACTION in
  compare) same_file rule "$GRANT" 644 && exit || exit 1 ;;
  put) put rule "$GRANT" 644 ;;
  remove) rm --force "$GRANT" ;;
esac
in_turn base nft --file "$RULES"
