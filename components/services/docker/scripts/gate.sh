#!/bin/bash
# The gate decides what becomes of each new connection to the service's port on loopback. It leads to one container, or it
# holds the connection back. Connections that exist stay where they are, and the proxy makes one for each request.
#
# To hold a connection, the gate drops its first packet, which the kernel sends again each second. Caddy's own retries
# would not do: version 2.6 loses the body of a request when its first try fails.
#
# Inputs, from handover.env:
#   GATE_PORT, CONTAINER_PORT   both empty for a worker
#   HOLD_SECONDS                after which a service that has not come back counts as down, and connections are refused
source "${BASH_SOURCE%/*}/containers.sh"
# shellcheck source=/dev/null
source "$FILES$SLOT_SETTINGS/handover.env"

BRIDGE=${SLOT_BRIDGE:-docker0}

gate_rule() { nft list chain ip "$GATE" gate 2>/dev/null || true; }

# A container that has just died refuses connections, or is no longer there. Such an answer is dropped and the connection
# is forgotten, so that its next try meets the gate anew.
make_gate() {
  echo 120 >/proc/sys/net/ipv4/tcp_syn_linear_timeouts
  nft --file - <<RULES
table ip $GATE {
  ct timeout brief { protocol tcp; policy = { syn_sent: 1 }; }
  chain gate { type nat hook output priority dstnat - 1; }
  chain source {
    type nat hook postrouting priority srcnat - 1;
    ip saddr 127.0.0.1 oifname "$BRIDGE" masquerade
  }
  chain refusals {
    type filter hook input priority filter - 1;
    ct status dnat ct original ip daddr 127.0.0.1 tcp flags rst tcp sequence 0 drop
    ct status dnat ct original ip daddr 127.0.0.1 icmp type destination-unreachable drop
  }
}
RULES
}

# set_gate VERDICT: in one step, so that no connection finds the gate without a rule.
set_gate() {
  if [[ -z $GATE_PORT ]]; then
    nft destroy table ip "$GATE"
    return
  fi
  [[ $(gate_rule) ]] || make_gate
  nft "flush chain ip $GATE gate; add rule ip $GATE gate ip daddr 127.0.0.1 tcp dport $GATE_PORT $1"
}

hold_requests() { set_gate "meta time < $((EPOCHSECONDS + HOLD_SECONDS)) drop"; }

is_holding() { [[ $(gate_rule) == *drop* ]]; }

# open_gate CONTAINER: the firewall still keeps containers from the host's loopback.
open_gate() {
  local address
  address=$(address_of "$1")
  [[ $address ]] || return 1
  echo 1 >"/proc/sys/net/ipv4/conf/$BRIDGE/route_localnet"
  set_gate "ct timeout set brief dnat to $address:$CONTAINER_PORT"
}

leads_to() { [[ $(gate_rule) == *"dnat to $(address_of "$1"):"* ]]; }

# requests_of CONTAINER: a line for each request or websocket that it has from the host, and whose client is still there.
requests_of() {
  local pid host
  read -r pid host <<<"$(inspect "$1" '{{.State.Pid}} {{range .NetworkSettings.Networks}}{{.Gateway}}{{end}}')"
  [[ $host ]] || return 0
  nsenter --target "$pid" --net ss --no-header --tcp --numeric state connected exclude time-wait exclude close-wait dst "$host" 2>/dev/null |
    awk '{ print $5 }' || true
}
