#!/bin/bash
# The logs that tell why a switch has failed.
source switch.sh

units_of() { listed "$1" UNITS && base_units; }

# note_running RELEASE: run just before the switch.
note_running() {
  local units
  read -ra units <<<"$(units_of "$1" | xargs)"
  runs_of "${units[@]}" | { grep . || true; } >outgoing-runs
  began=$(date +%s.%6N)
}

# The units that the switch has left down or restarting. Where there is none, it was the check that failed, and so those
# that it started or restarted.
suspects() {
  local unit down=() changed=()
  for unit in $(units_of "$1"); do
    [[ $(journalctl --quiet --since "@$began" --lines 1 "UNIT=$unit") ]] || continue
    changed+=("$unit")
    systemctl is-active --quiet "$unit" && [[ $(systemctl show --value --property NRestarts "$unit") -eq 0 ]] || down+=("$unit")
  done
  if ((${#down[@]})); then echo "${down[@]}"; else echo "${changed[@]}"; fi
}

# What the suspects have written since they were started. The run that the release ended has served visitors, and the
# proxy's errors quote their requests, so those are left out.
report_logs() {
  local unit entry
  journalctl --sync
  for unit in $(suspects "$1"); do
    [[ $unit != croft-proxy.service ]] || ! systemctl is-active --quiet "$unit" || continue
    journalctl --quiet --since "@$began" --lines 400 --all --output json "_SYSTEMD_UNIT=$unit" \
      --output-fields MESSAGE,_SYSTEMD_INVOCATION_ID | { grep --invert-match --fixed-strings --file outgoing-runs || true; } |
      while read -r entry; do fact log "$unit" "$entry"; done
  done
}
