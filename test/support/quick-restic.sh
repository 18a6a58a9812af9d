#!/bin/bash
# Stands before restic on a test's guest. restic tunes a new key so that opening it takes half a second of this processor, and
# each backup opens it a dozen times. So it is let run for only a tenth of the time while it makes one, as on a slow machine.
if [[ " $* " == *" init "* ]]; then
  for ((i = 0; i < 100; i++)); do
    sleep 0.005
    kill -STOP $$ || break
    sleep 0.05
    kill -CONT $$
  done &>/dev/null </dev/null &
fi
PATH=/usr/local/bin:/usr/bin exec restic "$@"
