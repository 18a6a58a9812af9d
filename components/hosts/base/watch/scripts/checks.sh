#!/bin/bash
# The checks of a server and of a service, for `croft status` and for the server's own timer. They change nothing. Each
# prints facts, calls `trouble` for what needs a person, and adds to `down` what makes its subject unhealthy.
#
# Inputs, from job.env: MOUNT_POINTS, and CERTIFICATES, the folders in which the proxy may keep them
source job-lib.sh

CHECK_SECONDS=12
FULL_PERCENT=90
# What was last read from each certificate, with that file's time, as openssl is slow to start.
DATES=/run/croft-certificates
# With a slot's name: how often its checks have restarted it lately, when they last did, and when one last failed.
# shellcheck disable=SC2034 # The scripts that include this read it.
HEALED=/run/croft-healed
# systemd's ids of its messages that a unit's process has ended, that the unit is to be restarted, and that the kernel has
# killed one of its processes.
EXITED=98e322203f7a4ed290d09fe03c09fe15
RESTARTED=5eb03494b6584870a536b337290809b3
OUT_OF_MEMORY=fe6faa94e7774663a0da52717891d8ef

# The backup volume has a rule of its own, as a repository.
check_disks() {
  local path size used inodes fix problem
  while read -r size used inodes path; do
    contains "$path" / "${MOUNT_POINTS[@]}" || continue
    fix="Find what fills it with: croft ssh SERVICE -- du -xhd2 /" problem='' used=${used%\%} inodes=${inodes//[!0-9]/}
    [[ $path != "$DATA_VOLUME" ]] || fix="Raise dataSize."
    ((${inodes:-0} < FULL_PERCENT)) || problem="It uses $inodes% of its inodes. $fix"
    ((used < FULL_PERCENT)) || problem="It is $used% full. $fix"
    [[ $path == / || $path == "$DATA_VOLUME" ]] || problem=
    fact disk "$path" "$size" "$used" "$problem"
    [[ -z $problem ]] || trouble "disk:$path" "The disk at $path is running out. $problem" "status {}"
  done < <(df --block-size 1 --output=size,pcent,ipcent,target / "${MOUNT_POINTS[@]}" 2>/dev/null | awk '!seen[$4]++')
}

check_server() {
  local problem
  check_disks
  report_reboot
  problem=$(private_network check) && return
  down+=("$problem")
  trouble network "$problem" "status {}"
}

# Caddy renews a certificate once a third of its life is left. So one with a sixth left has failed to renew for some time.
check_certificate() {
  local folder file newest='' start end problem=''
  for folder in "${CERTIFICATES[@]}"; do
    for file in "$folder"/*/"$1/$1.crt"; do
      if [[ -s $file && $file -nt $newest ]]; then newest=$file; fi
    done
  done
  [[ $newest ]] || return 0
  if [[ $DATES/$1 -ot $newest || $DATES/$1 -nt $newest ]]; then
    mkdir -p "$DATES"
    openssl x509 -noout -dates -in "$newest" | cut --delimiter = --fields 2 | date --file - +%s | xargs >"$DATES/$1.$$" || true
    touch --reference "$newest" "$DATES/$1.$$"
    mv "$DATES/$1.$$" "$DATES/$1"
  fi
  read -r start end <"$DATES/$1" && [[ $end ]] || return 0
  if ((6 * (end - EPOCHSECONDS) < end - start)); then
    problem="The certificate of $1 expires at $(date --utc --date "@$end" +%FT%TZ), and has not been renewed."
    trouble "certificate:$1" "$problem" "logs {}"
  fi
  fact certificate "$1" "$end" "$((3 * (end - EPOCHSECONDS) < end - start))" "$problem"
}

check_certificates() {
  local site
  for site in "$SITE_FILES"/?*@*; do
    [[ -f $site && $(<"$site") == "$SLOT" ]] || continue
    site=${site##*/}
    check_certificate "${site%@*}"
  done
}

# restart_loop UNIT COUNT: says so if it has ended by itself twice, and has yet to run for a minute and for twice as long as
# last time. One that has ended once must have run for as long as a new one must.
restart_loop() {
  local times steady=$MIN_HEALTHY_SECONDS exit
  mapfile -t times < <(journalctl --quiet --boot --lines "$(($2 > 1 ? 2 : 1))" --output short-unix "UNIT=$1" "MESSAGE_ID=$RESTARTED" | cut --delimiter . --fields 1)
  ((${#times[@]})) || return 0
  if ((${#times[@]} > 1 && times[1] - times[0] < 3600)); then steady=$((times[1] - times[0] > 30 ? 2 * (times[1] - times[0]) : 60)); fi
  ((EPOCHSECONDS - times[-1] < steady)) || return 0
  exit=$(journalctl --quiet --since "@$((times[-1] - 60))" --lines 1 --output cat "UNIT=$1" "MESSAGE_ID=$EXITED")
  echo "$1 keeps restarting: its restart count is $2${exit:+, and it last ended with ${exit##*, }}$(cause_of_end "$1"). \`croft logs\` shows why."
}

# Sets `settled` if each unit is active, and none is in the middle of a switch.
check_units() {
  local unit state count problem index=0 shown=()
  settled=yes
  mapfile -t shown < <(systemctl show --property ActiveState,NRestarts "${UNITS[@]}" |
    awk -v RS= '{ count = match($0, /NRestarts=[0-9]+/) ? substr($0, RSTART + 10, RLENGTH - 10) : 0
      match($0, /ActiveState=[a-z]+/); print substr($0, RSTART + 12, RLENGTH - 12), count }')
  for unit in "${UNITS[@]}"; do
    read -r state count <<<"${shown[index++]:-unknown 0}"
    problem=
    ((count == 0)) || problem=$(restart_loop "$unit" "$count")
    [[ $state == active ]] || settled=
    [[ $state == active || $state == reloading ]] || problem=${problem:-"$unit is $state."}
    [[ -z $problem ]] || down+=("$problem")
    fact unit "$unit" "$state" "$count"
  done
}

# Docker keeps its containers outside their units, so their own status hook reports them.
check_memory() {
  local time
  [[ $(</proc/vmstat) != *$'\noom_kill 0\n'* ]] || return 0
  time=$(journalctl --quiet --since -1d --lines 1 --output short-unix "${UNITS[@]/#/UNIT=}" "MESSAGE_ID=$OUT_OF_MEMORY")
  [[ -z $time ]] || report_kill "${time%%.*}"
}

# sift COMMAND...: passes its facts on, and sets `said` to the last lines of its other output. It fails if the command does.
sift() {
  local output line lines=() failed=0
  output=$("$@" 2>&1) || failed=1
  while IFS= read -r line; do
    if [[ $line == fact$'\t'* ]]; then echo "$line"; elif [[ $line ]]; then lines+=("$line"); fi
  done <<<"$output"
  ((${#lines[@]} <= 3)) || lines=("${lines[@]: -3}")
  said=${lines[*]}
  return "$failed"
}

# passes_check SECONDS: the time for which the hooks keep trying.
passes_check() { HEALTH_LIMIT=$1 sift run_hooks "$RELEASE" CHECK "$CHECK_SECONDS"; }

# Needs `load_release`. It sets `unresponsive` where the units run and the links answer, but the health check fails.
# shellcheck disable=SC2034 # The watch reads it.
check_service() {
  local said settled dead_links='' before=${#down[@]}
  unresponsive=
  [[ -z $SLOT_SUFFIX ]] || mapfile -t UNITS < <(own_units)
  [[ ! -f $LINK_PORTS ]] || sift check_links "$LINK_PORTS" 0 || dead_links=$said
  [[ ! -x $BACKUP_COMMAND ]] || "$BACKUP_COMMAND" status || true
  check_certificates
  check_memory
  check_units
  # A switch runs a check of its own, and meanwhile there may be nothing to ask.
  if [[ $settled && -z $dead_links ]] && ! passes_check "$((CHECK_SECONDS / 2))"; then
    unresponsive=yes
    ((${#down[@]} > before)) || down+=("${said:-The health check does not pass.}")
  fi
  if ! sift run_hooks "$RELEASE" STATUS "$CHECK_SECONDS" && [[ $settled ]] && ((${#down[@]} == before)); then
    down+=("${said:-The service does not report its status.}")
  fi
  ((${#down[@]} == before)) || trouble health "${down[*]:before}" "logs {}"
  [[ $dead_links ]] || return 0
  down=("${down[@]:0:before}" "$dead_links" "${down[@]:before}")
  trouble link "$dead_links" status
}
