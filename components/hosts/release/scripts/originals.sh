#!/bin/bash
# The files that a release has replaced, such as a package's. They wait in $SLOT_STATE/originals until it gives up their paths.
source job-lib.sh

is_noted() { [[ -e $SLOT_STATE/originals$1 || -L $SLOT_STATE/originals$1 || -e $SLOT_STATE/originals$1.croft-none ]]; }

# keep_originals RELEASE PATH...: notes what is at each path that the release does not have, before another puts a file there.
keep_originals() {
  local path known
  mapfile -t known < <(listed "$1" PATHS)
  for path in "${@:2}"; do
    if [[ $path == *croft* ]] || contains "$path" "${known[@]}" || is_noted "$path"; then continue; fi
    mkdir -p "$SLOT_STATE/originals${path%/*}"
    if [[ -f $path ]]; then cp --archive "$path" "$SLOT_STATE/originals$path"; else touch "$SLOT_STATE/originals$path.croft-none"; fi
  done
}

take_back() {
  if [[ -e $SLOT_STATE/originals$1 || -L $SLOT_STATE/originals$1 ]]; then
    mv --force "$SLOT_STATE/originals$1" "$1"
  else
    rm --force "$1" "$SLOT_STATE/originals$1.croft-none"
  fi
}
