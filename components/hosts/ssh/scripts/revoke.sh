#!/bin/bash
# Locks out every SSH key that the stack has had, but for its present one. It can be run again.
source job-lib.sh

exec 7>/run/croft-turn.keys
flock 7
[[ -s $LOGIN_KEYS ]] || exit 0
present=$(tail --lines 1 "$LOGIN_KEYS")
grep --quiet --fixed-strings "$present" "$AUTHORIZED_KEYS" || fail "$AUTHORIZED_KEYS lacks the stack's new key, so the old key was not removed."

grep --invert-match --fixed-strings --file "$LOGIN_KEYS" "$AUTHORIZED_KEYS" >others || true
echo "$present" | cat others - >keys
put keys "$AUTHORIZED_KEYS" 600
sync "${AUTHORIZED_KEYS%/*}"
if grep --quiet --extended-regexp '^[[:space:]]*[^#[:space:]]' others; then
  echo "notice: $AUTHORIZED_KEYS has keys that Croft did not put there. Those keys can still log in."
fi
