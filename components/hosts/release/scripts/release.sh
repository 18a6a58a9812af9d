#!/bin/bash
# Stages a release, switches to it and checks it. If it fails, the last good one is put back.
#
# Inputs: files/, release.env, which is kept with them, and from job.env:
#   EXPECTED_HOLD     if set, the version that the plan takes a rollback to have left, or nothing
#   DEPLOYED_BEFORE   set where the state knows of an earlier release
source job-lib.sh
source split-base.sh
source stage.sh
source switch.sh
source failure-logs.sh

require_this_server
install -d -m 700 "$SLOT_STATE" "$SLOT_STATE/releases"
# This tells `is_releasing`.
exec 6<"$SLOT_STATE/releases"
flock 6
if is_base; then split_base; fi

PREVIOUS=$(release_at good)
export PREVIOUS DEPLOYED_BEFORE
[[ ! -v EXPECTED_HOLD ]] || expect_hold "$EXPECTED_HOLD"
interrupted=
[[ $(release_at current) == "$PREVIOUS" ]] || interrupted=yes
release=$(next_release)

attempt stage "$release" &>stage.log
grep '^notice: ' stage.log || true
if ((status != 0)); then
  grep --invert-match '^notice: ' stage.log | tail --lines 24 || true
  discard "$release"
  fail "Nothing was switched."
fi

note_running "$release"
attempt activate "$release" "$interrupted"
if ((status != 0)); then
  report_logs "$release" || true
  roll_back "$interrupted"
  discard "$release"
  exit 1
fi

link "$release" good
run_hooks "$release" FINISH || true
forget_old_releases
run_hooks "$release" CLEAN || true
