#!/bin/bash
# Puts, compares or removes one file of the rules that the host's firewall includes.
# shellcheck source=/dev/null
source lib.sh

case $ACTION in
  compare) same_file rule "$GRANT" 644 && exit || exit 1 ;;
  put) put rule "$GRANT" 644 ;;
  remove) rm --force "$GRANT" ;;
esac
nft --file "$RULES"
