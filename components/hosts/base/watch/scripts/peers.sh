#!/bin/bash
# The servers of a stack watch each other. They form a ring, in which each reports the silent ones that follow it, up to the
# next that answers. So one server reports each, however many there are.
#
# Input, from alerts.env: PEERS, each a server's name, its private address and its service, in the order of the ring
source alerts.sh

# shellcheck disable=SC2154 # alerts.sh declares the maps.
check_peers() {
  local peer server address service index=0 pings=() nearest=yes
  # With its own address down, it begins no alert about another.
  [[ ! -v "found[$SERVER $SERVICE network]" ]] || nearest=
  for peer in "${PEERS[@]}"; do
    read -r _ address _ <<<"$peer"
    ping -n -c 1 -w 3 "$address" &>/dev/null &
    pings+=($!)
  done
  for peer in "${PEERS[@]}"; do
    read -r server address service <<<"$peer"
    if wait "${pings[index++]}"; then
      # shellcheck disable=SC2034 # alerts.sh keeps it.
      answered[$server]=yes nearest=
    # One that has never answered is still being built.
    elif [[ -v "answered[$server]" && ($nearest || -v "began[$server $service server]") ]]; then
      note_problem "$server" "$service" server "The server does not answer $SERVER at $address. It may be off." "status {}"
    fi
  done
}
