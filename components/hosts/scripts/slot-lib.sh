#!/bin/bash
# A slot and its releases.
#
#   $SLOT_STATE/releases/N   a release: files/, its settings in release.env, and what its hooks left there
#   $SLOT_STATE/current      the release whose files are in place
#   $SLOT_STATE/good         the last release that passed its check
#
# Inputs, from the slot.env beside this file, for every script that includes it:
#   SLOT, SLOT_SUFFIX                         the start of the names of units and images, and the end of other names
#   SLOT_SETTINGS, SLOT_SCRIPTS, SLOT_STATE   its folders on the server's disk
#   SLOT_DATA, SLOT_READY                     its folder on the data volume, and the mark that its data may be used
#   SLOT_BRIDGE                               on a shared server, the interface of its containers
#   SLOT_LOCK, RESTORE_LOCK                   held by the jobs that change it, and by a restore
#   LINK_PORTS                                a line for each service that it links to: private address, port and name
#   BACKUP_COMMAND, BACKUP_LOCK, BACKUP_STATE its backups
#   BASE_STATE, SHARED_STATE, DATA_VOLUME, SERVER_LOCK   the same for every slot
# From a restore drill: DRILLING
source "${BASH_SOURCE%/*}/host-lib.sh"
# shellcheck source=/dev/null
source "${BASH_SOURCE%/*}/slot.env"

# What stands before the paths of a workload's files: a release's folder where this runs from there, and else nothing.
FILES=
# shellcheck disable=SC2034 # The workloads' scripts read it.
[[ ${BASH_SOURCE[0]} != /* ]] || FILES=${BASH_SOURCE%"$SLOT_SCRIPTS"/*}

# Each release has its image in this repository, with its number as the tag. Docker limits runs of underscores.
# shellcheck disable=SC2034 # The scripts that pull and remove images read it.
PINNED=${SLOT//_/-}-release

# release_at current|good [STATE]: its folder, or nothing.
release_at() { readlink -e "${2:-$SLOT_STATE}/$1" || true; }

is_releasing() { [[ -d $SLOT_STATE/releases ]] && ! flock --shared --nonblock "$SLOT_STATE/releases" true; }

# A restore drill gives way to all that would wait for it, and begins again later. A pattern may match nothing.
stop_drill() { systemctl stop "$SLOT-drill*.service"; }

# Backups, restores, drills and moves take turns. A program that outlives this one must close descriptor 9.
lock_backups() {
  [[ ${DRILLING:-} ]] || stop_drill
  exec 9>"$BACKUP_LOCK"
  flock 9
}

# listed RELEASE NAME: one of a release's settings, with a line for each item of a list.
listed() (
  [[ $1 ]] || exit 0
  unset "$2"
  # shellcheck source=/dev/null
  source "$1/release.env"
  local -n list=$2
  printf '%s\n' "${list[@]}"
)

# What `croft releases` shows of a release, such as its image, if it has that.
version_of() { cat "$1/image-source" 2>/dev/null || true; }

# run_hooks RELEASE STAGE [SECONDS]: stops at the first that fails. Format version 1 lists hooks that a release lacks.
run_hooks() {
  local hook
  for hook in $(listed "$1" "$2"); do
    [[ ! -f $1/files$hook ]] || RELEASE=$1 PREVIOUS=${PREVIOUS-$1} timeout "${3:-0}" bash "$1/files$hook" || return
  done
}

# report_kill TIME: the kernel has killed one of the service's processes for memory. Its alert ends an hour later.
report_kill() {
  fact killed "$1"
  ((EPOCHSECONDS - $1 >= 3600)) || trouble memory "One of its processes was killed for using too much memory." "status {}"
}

# amend RELEASE: adds the lines of standard input to its settings. The file's time is the release's.
amend() {
  cat "$1/release.env" - >"$1/amended.env"
  touch --reference "$1/release.env" "$1/amended.env"
  sync --file-system "$1"
  mv "$1/amended.env" "$1/release.env"
  sync "$1"
}
