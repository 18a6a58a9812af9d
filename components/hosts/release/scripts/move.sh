#!/bin/bash
# The parts of a move, each for the old server or the new one. None deletes a service's data.
#
# Inputs, from job.env:
#   PART       the function to run
#   NOT_DATA   the entries of the slot's folder that stay where they are
#   INCOMING   where the copy goes, below that folder
#   DOMAINS    for `pack_certificates`, and the file `archive` for `unpack_certificates`
#   BYTES      for `make_room`, which also has all that a release has
source job-lib.sh
shopt -s nullglob dotglob

proxy_storage() { sed --quiet 's/^\s*storage file_system //p' /etc/croft/Caddyfile; }

pack_certificates() {
  local domain folders=()
  [[ -f /etc/croft/Caddyfile ]] && cd "$(proxy_storage)" || return 0
  for domain in "${DOMAINS[@]}"; do folders+=(certificates/*/"$domain"); done
  ((${#folders[@]} == 0)) || fact pack_certificates "$(tar --create --gzip "${folders[@]}" | base64 --wrap 0)"
}

unpack_certificates() {
  base64 --decode archive | setpriv --reuid caddy --regid caddy --clear-groups tar --extract --gzip --directory "$(proxy_storage)"
}

# Sets `entries`.
find_data() {
  local entry
  entries=()
  for entry in "$SLOT_DATA"/*; do contains "${entry##*/}" "${NOT_DATA[@]}" || entries+=("$entry"); done
}

# No unit with data starts without the mark, not at a boot either. A backup that is under way may finish.
freeze() {
  lock_backups
  rm --force "$SLOT_READY"
  own_units | xargs systemctl stop "$SLOT-run-*.service"
  sync
}

thaw() {
  touch "$SLOT_READY"
  own_units | xargs systemctl start
  require_release
  await_service
}

measure() {
  mountpoint --quiet "$DATA_VOLUME" || fail "The data volume is not mounted. Run \`pulumi up --refresh\` without the move."
  # Files come and go under a running service, which du complains of.
  fact measure "$(du --summarize --block-size 1 "$SLOT_DATA" 2>/dev/null | cut --fields 1)"
}

# Does what it can while the service still runs at its old place.
make_room() {
  local room aside=${SLOT_READY%/*}/before-move-$EPOCHSECONDS PREVIOUS=
  mountpoint --quiet "$DATA_VOLUME" || fail "The data volume is not mounted."
  rm -rf "${SLOT_DATA:?}/$INCOMING"
  room=$(room_in "$DATA_VOLUME")
  ((room > BYTES)) ||
    fail "The data volume has no room for $(numfmt --to iec "$BYTES")."$'\n'"    fix: raise its dataSize by $(((BYTES - room >> 30) + 1)) or more"
  source stage.sh
  stage_packages
  # An earlier try may have got as far as a release.
  freeze
  rm -rf "$BACKUP_STATE" "$SLOT_STATE"/{current,good}
  install -d -m 711 "${SLOT_READY%/*}"
  install -d -m 700 "$SLOT_DATA/$INCOMING"
  find_data
  ((${#entries[@]})) || return 0
  install -d -m 700 "$aside"
  mv "${entries[@]}" "$aside"
  echo "notice: The service's earlier data on this server stays in $aside until you delete it."
}

settle() {
  find "$SLOT_DATA/$INCOMING" -mindepth 1 -maxdepth 1 -exec mv --target-directory "$SLOT_DATA" {} +
  rmdir "$SLOT_DATA/$INCOMING"
  # The backups read this.
  touch "${SLOT_READY%/*}/moved"
  sync --file-system "$SLOT_DATA"
}

require_this_server
"$PART"
