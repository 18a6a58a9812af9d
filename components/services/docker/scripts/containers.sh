#!/bin/bash
# What the scripts that pull images and create containers share.
source "${BASH_SOURCE%/*}/slot-lib.sh"

# The release that these scripts are part of.
OWN_RELEASE=${FILES:-$SLOT_STATE/current/files}
OWN_RELEASE=${OWN_RELEASE%/files}
# shellcheck disable=SC2034 # The scripts that include this read them.
GATE=$SLOT-gate KILLED_MARK=$SLOT_STATE/killed-for-memory

# inspect CONTAINER FILTER: prints nothing where there is no such container. A switch asks often, and Docker's CLI is slow to start.
inspect() {
  curl --silent --fail --noproxy '*' --unix-socket /run/docker.sock "http://localhost/containers/$1/json" |
    jq --raw-output "$2" 2>/dev/null || true
}

is_running() { [[ $(inspect "$1" .State.Running) == true ]]; }

# memory_note CONTAINER: what follows its exit status, if the kernel has killed one of its processes.
memory_note() {
  [[ $(inspect "$1" .State.OOMKilled) != true ]] ||
    echo " (killed for using too much memory: see resources.memory)"
}

ending_of() { echo "$(inspect "$1" .State.ExitCode | grep . || echo unknown)$(memory_note "$1")"; }

address_of() { inspect "$1" '[.NetworkSettings.Networks[].IPAddress] | join("")'; }

# It is the same for two releases that would make the same container.
fingerprint() {
  {
    docker image inspect --format '{{.Id}}' "$(<"$OWN_RELEASE/image")"
    cat "$FILES$SLOT_SETTINGS"/{container.json,app.env,links/*} 2>/dev/null || true
  } | sha256sum | cut --characters -64
}

# pull_image IMAGE TAG FILES: pulls with the login under FILES, and keeps the image under that tag alone. A neighbour may
# pull the same name meanwhile, or have it already.
pull_image() (
  local known=
  exec 7>"/run/croft-turn.image-$(sha256sum <<<"$1" | cut --characters -16)"
  flock 7
  ! docker image inspect "$1" &>/dev/null || known=yes
  timeout 15m docker --config "$3$SLOT_SETTINGS/registry" pull --quiet "$1" >/dev/null ||
    fail "Cannot pull $1. Check its name, and the login under registry."
  docker tag "$1" "$2"
  [[ $known ]] || docker image rm --no-prune "$1" >/dev/null || true
)

# On a shared server, the firewall tells a slot's containers from the others by their bridge.
make_network() {
  [[ $SLOT_BRIDGE ]] || return 0
  docker network inspect "$SLOT" &>/dev/null ||
    docker network create --opt "com.docker.network.bridge.name=$SLOT_BRIDGE" "$SLOT" >/dev/null
}

# has_image RELEASE IMAGE: whether that release ran the image, and still has it.
has_image() {
  [[ $(version_of "$1") == "$2" ]] && docker image inspect "$(<"$1/image")" &>/dev/null
}

# pin_image IMAGE TAG FILES RELEASE: takes the copy that the release has, so that a tag which has moved changes nothing.
pin_image() {
  if has_image "$4" "$1"; then docker tag "$(<"$4/image")" "$2"; else pull_image "$@"; fi
}

# create_container NAME IMAGE, with the body of Docker's create call on standard input.
create_container() {
  local answer
  make_network </dev/null
  docker rm --force --volumes "$1" &>/dev/null </dev/null || true
  answer=$(jq --arg image "$2" '.Image = $image' |
    curl --silent --show-error --fail-with-body --max-time 60 --unix-socket /run/docker.sock \
      --json @- "http://localhost/containers/create?name=$1") || fail "$answer"
}
