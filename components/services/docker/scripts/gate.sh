#!/bin/bash
# The gate decides what becomes of each new connection to one of the service's ports. It leads to one container, or it holds
# the connection back. Connections that exist stay where they are, and the proxy makes one for each request.
#
# To hold a connection, the gate drops its first packet, which the kernel sends again each second. Caddy's own retries
# would not do: version 2.6 loses the body of a request when its first try fails.
#
# Inputs, from app.env:
#   GATES          for each port of the host: its type, its number and the container's port. Those of type http are on
#                  loopback, for the proxy. A worker has none.
#   TCP_PORTS      the container's ports but for UDP
# From handover.env: HOLD_SECONDS, after which a service that has not come back counts as down, and connections are refused
source "${BASH_SOURCE%/*}/containers.sh"
# shellcheck source=/dev/null
source "$FILES$SLOT_SETTINGS/app.env"
# shellcheck source=/dev/null
source "$FILES$SLOT_SETTINGS/handover.env"

BRIDGE=${SLOT_BRIDGE:-docker0}
# What the gate was last set to.
GATE_RULES=/run/$GATE.nft

# shellcheck disable=SC2153 # app.env sets it.
has_gate() { ((${#GATES[@]})); }

gate_rule() { nft list chain ip "$GATE" gate 2>/dev/null || true; }

# A container that has just died refuses connections, or is no longer there. Such an answer is dropped and the connection
# is forgotten, so that its next try meets the gate anew.
empty_gate() {
  cat <<RULES
table ip $GATE
flush table ip $GATE
table ip $GATE {
  ct timeout brief { protocol tcp; policy = { syn_sent: 1 }; }
  chain gate { type nat hook output priority dstnat - 1; }
  chain incoming { type nat hook prerouting priority dstnat - 1; }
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

# gate_rules ADDRESS: those that lead there or, for an empty one, that hold.
gate_rules() {
  local gate type port target verdict
  empty_gate
  for gate in "${GATES[@]}"; do
    read -r type port target <<<"$gate"
    verdict="dnat to $1:$target"
    [[ $type == udp ]] || verdict="ct timeout set brief $verdict"
    [[ $1 ]] || verdict="meta time < $((EPOCHSECONDS + HOLD_SECONDS)) drop"
    if [[ $type == http ]]; then
      echo "add rule ip $GATE gate ip daddr 127.0.0.1 tcp dport $port $verdict"
    else
      printf "add rule ip $GATE %s fib daddr type local $type dport $port $verdict\n" gate incoming
    fi
  done
}

own_addresses() { ip -4 -oneline address show | awk '$2 !~ /^(docker|croft-)/ { sub("/.*", "", $4); print $4 }'; }

# set_gate RULES: in one step, so that no connection finds the gate without a rule. A UDP client has no connection that
# would end, so it is made to meet the gate anew.
set_gate() {
  local port address
  if ! has_gate; then
    nft destroy table ip "$GATE"
    return
  fi
  echo 120 >/proc/sys/net/ipv4/tcp_syn_linear_timeouts
  echo "$1" >"$GATE_RULES"
  nft --file "$GATE_RULES" || return
  for port in $(grep --only-matching --perl-regexp 'gate fib .* udp dport \K\d+' <<<"$1" || true); do
    for address in $(own_addresses); do
      conntrack --delete --proto udp --orig-dst "$address" --orig-port-dst "$port" &>/dev/null || true
    done
  done
}

hold_requests() { set_gate "$(gate_rules '')"; }

# Docker drops what is sent to a port that it has not published itself. The host's own firewall decides on these.
pass_docker() {
  local rule=(DOCKER-USER --match conntrack --ctstate DNAT --jump ACCEPT)
  [[ ${GATES[*]} =~ (tcp|udp)\  ]] || return 0
  iptables --wait --check "${rule[@]}" 2>/dev/null || iptables --wait --insert "${rule[@]}"
}

is_holding() { [[ $(gate_rule) == *drop* ]]; }

# open_gate CONTAINER: the firewall still keeps containers from the host's loopback.
open_gate() {
  local address
  address=$(address_of "$1")
  [[ $address ]] || return 1
  echo 1 >"/proc/sys/net/ipv4/conf/$BRIDGE/route_localnet"
  pass_docker && set_gate "$(gate_rules "$address")"
}

# leads_to CONTAINER [ADDRESS]
leads_to() { [[ $(gate_rule) == *"dnat to ${2:-$(address_of "$1")}:"* ]]; }

# requests_of CONTAINER: a line for each request, websocket or connection that it has, and whose client is still there.
requests_of() {
  local pid host port filter=()
  for port in "${TCP_PORTS[@]}"; do filter+=(or sport eq ":$port"); done
  read -r pid host <<<"$(inspect "$1" '"\(.State.Pid) \([.NetworkSettings.Networks[].Gateway] | join(""))"')"
  [[ $host ]] || return 0
  nsenter --target "$pid" --net ss --no-header --tcp --numeric state connected exclude time-wait exclude close-wait \
    dst "$host" "${filter[@]}" 2>/dev/null |
    awk '$5 !~ /127\.0\.0\.1|^\[::1\]/ { print $5 }' || true
}
