#!/bin/bash
# Keeps the volumes that an image declares on the data volume.
#
#   app/           DATA, the container's folder at dataPath
#   volumes/PATH   the folder of a volume that is not at or below dataPath
#   volumes.json   each kept path with its folder. A path stays in it when a later image no longer declares it.
#
# Inputs, from app.env: CONTAINER, and DATA, which is empty for a stateless service
source "${BASH_SOURCE%/*}/containers.sh"
# shellcheck source=/dev/null
source "$FILES$SLOT_SETTINGS/app.env"

KEPT=${DATA%/*}
# A container that never runs. It keeps Docker from deleting the outgoing container's own volumes when that stops.
HOLDER=$SLOT-old-volumes
PROBE=$SLOT-image-volumes

# declared_volumes IMAGE: a JSON list of paths.
declared_volumes() {
  docker image inspect "$1" | jq '.[0].Config.Volumes // {} | keys | map("/" + (split("/") - ["", "."] | join("/"))) | unique'
}

# docker_volumes CONTAINER: a JSON map of the paths that Docker keeps for it, each with its folder on the system disk.
docker_volumes() {
  { docker container inspect "$1" 2>/dev/null || true; } |
    jq --slurp '[.[][].Mounts[] | select(.Type == "volume") | { key: .Destination, value: .Source }] | from_entries'
}

# data_path SPEC: where a container of that file has DATA.
data_path() {
  jq --raw-output --arg data "$DATA" '.HostConfig.Mounts[] | select(.Source == $data) | .Target | rtrimstr("/")' "$1"
}

# A container can put a link in the place of a folder, which would give the next one a part of the host.
require_no_link() {
  [[ $(realpath --canonicalize-missing "$KEPT/$1") == "$(realpath --canonicalize-missing "$KEPT/${1%%/*}")${1#"${1%%/*}"}" ]] && return
  echo "The volume's folder $KEPT/$1 leads elsewhere through a symbolic link, so it is not mounted. Replace the link with a folder." >&2
  return 1
}

# Prints volumes.json, less the folders that were deleted.
kept_volumes() {
  local path folder
  [[ -e $KEPT/volumes.json ]] || { echo '{}' && return; }
  jq --raw-output0 'to_entries[] | .key, .value' "$KEPT/volumes.json" | while read -rd '' path && read -rd '' folder; do
    require_no_link "$folder" || exit
    [[ ! -d $KEPT/$folder ]] || jq --null-input --arg path "$path" --arg folder "$folder" '{ ($path): $folder }'
  done | jq --slurp 'add // {}'
}

# Adds the kept volumes to the body of Docker's create call, on standard input.
with_volumes() {
  local kept='{}'
  [[ -z $DATA ]] || kept=$(kept_volumes) || return
  jq --argjson kept "$kept" --arg root "$KEPT" '.HostConfig.Mounts |= map(select($kept[.Target | rtrimstr("/")] | not))
    + ($kept | to_entries | map({ Type: "bind", Source: "\($root)/\(.value)", Target: .key }))'
}

# hold_volumes: run while the outgoing container is still there.
hold_volumes() {
  local folders needed room
  mapfile -d '' folders < <(docker_volumes "$CONTAINER" | jq --raw-output0 '.[]')
  ((${#folders[@]})) || return 0
  # Files come and go under a running container, which du complains of.
  needed=$(du --summarize --total --block-size 1 "${folders[@]}" 2>/dev/null | tail --lines 1 | cut --fields 1) || true
  room=$(room_in "$DATA_VOLUME")
  if ((needed >= room)); then
    echo "The container has $(numfmt --to iec "$needed") in its image's volumes, and the data volume has no room for that."
    echo "    fix: raise dataSize by $(((needed - room >> 30) + 1)) or more, and do not restart the service until then"
    return 1
  fi
  docker rm --force --volumes "$HOLDER" &>/dev/null || true
  docker create --name "$HOLDER" --volumes-from "$CONTAINER" "$(docker container inspect --format '{{.Image}}' "$CONTAINER")" true >/dev/null
}

# fill_from_image IMAGE PATH FOLDER: as Docker would fill a volume of its own.
fill_from_image() {
  local source
  docker rm --force --volumes "$PROBE" &>/dev/null || true
  docker create --name "$PROBE" "$1" true >/dev/null
  source=$(docker_volumes "$PROBE" | jq --exit-status --raw-output --arg path "$2" '.[$path] // .[$path[1:]]')
  if [[ -e $3 ]]; then
    chown --reference "$source" "$3"
    chmod --reference "$source" "$3"
  else
    rm -rf "$KEPT/unfinished"
    cp --archive "$source" "$KEPT/unfinished"
    mv --no-target-directory "$KEPT/unfinished" "$3"
  fi
  docker rm --volumes "$PROBE" >/dev/null
}

# keep_volumes IMAGE SPEC: gives each volume that has none a folder, with what the outgoing container or else the image
# has there. It can be run again.
keep_volumes() {
  local kept held at paths path folder source
  kept=$(kept_volumes) held=$(docker_volumes "$HOLDER") at=$(data_path "$2")
  mapfile -d '' paths < <(declared_volumes "$1" |
    jq --raw-output0 --argjson kept "$kept" --argjson held "$held" '. + ($held | keys) - ($kept | keys) | unique[]')
  wait $!
  for path in "${paths[@]}"; do
    folder=volumes$path
    [[ $path/ != "$at"/* ]] || folder=${DATA##*/}${path#"$at"}
    require_no_link "$folder"
    mkdir -p "$(dirname "$KEPT/$folder")"
    source=$(jq --raw-output --arg path "$path" '.[$path] // empty' <<<"$held")
    if [[ $source ]]; then
      cp --archive --remove-destination --no-target-directory "$source" "$KEPT/$folder"
    elif [[ $folder == volumes/* || ! -e $KEPT/$folder ]]; then
      fill_from_image "$1" "$path" "$KEPT/$folder"
    fi
    kept=$(jq --arg path "$path" --arg folder "$folder" '.[$path] = $folder' <<<"$kept")
  done
  if ((${#paths[@]})); then
    echo "$kept" >"$KEPT/volumes.json.new"
    sync --file-system "$KEPT"
    mv "$KEPT/volumes.json.new" "$KEPT/volumes.json"
    sync "$KEPT"
    # No backup has these folders yet, so one is due.
    rm --force "$BACKUP_STATE"/*.attempt
  fi
  [[ $held == '{}' ]] || docker rm --volumes "$HOLDER" >/dev/null
}
