#!/bin/bash
# What the scripts that pull images and create containers share.

# pull_image IMAGE TAG FILES: pulls with the login under FILES, and keeps the image under that tag alone.
pull_image() {
  timeout 15m docker --config "$3/etc/croft/registry" pull --quiet "$1" >/dev/null ||
    { echo "Cannot pull $1. Check its name, and the login under registry."; exit 1; }
  docker tag "$1" "$2"
  docker image rm --no-prune "$1" >/dev/null || true
}

# has_image RELEASE IMAGE: whether that release ran the image, and still has it.
has_image() {
  [[ -f $1/image-source && $(<"$1/image-source") == "$2" ]] && docker image inspect "$(<"$1/image")" &>/dev/null
}

# create_container NAME IMAGE, with the body of Docker's create call on standard input.
create_container() {
  local answer
  docker rm --force --volumes "$1" &>/dev/null </dev/null || true
  answer=$(jq --arg image "$2" '.Image = $image' |
    curl --silent --show-error --fail-with-body --max-time 60 --unix-socket /run/docker.sock \
      --json @- "http://localhost/containers/create?name=$1") || { echo "$answer"; exit 1; }
}
