#!/bin/bash
# network.sh check|raise: whether the host's private address is up. `raise` first does what it can to bring it up.
# Hetzner's image does that too, but now and then it misses the interface.
#
# Inputs, from /etc/croft/network.env:
#   ADDRESS, MAC     the server's in the private network
#   RANGE, GATEWAY   the network's
source "${BASH_SOURCE%/*}/host-lib.sh"
# shellcheck source=/dev/null
source /etc/croft/network.env

APPEAR_SECONDS=30
LEASE_SECONDS=15
GATEWAY_SECONDS=10
MTU=1450

is_down() { fail "The private address $ADDRESS is down: $1. $2"; }

# Sets `interface`. Its name depends on the server type, and udev changes it once after it has appeared.
find_interface() {
  local file
  for file in /sys/class/net/*/address; do
    [[ $(<"$file") == "$MAC" ]] || continue
    file=${file%/address} interface=${file##*/}
    return 0
  done 2>/dev/null
  return 1
}

is_configured() {
  find_interface && [[ $(ip -4 address show dev "$interface" up to "$ADDRESS/32") && $(ip route show match "$RANGE" dev "$interface") ]]
}

# Any packet makes the kernel ask for the gateway's MAC. Port 9 discards it.
gateway_answers() {
  [[ $(ip neighbour show "$GATEWAY" dev "$interface") != *lladdr* ]] || return 0
  echo 2>/dev/null >"/dev/udp/$GATEWAY/9"
  return 1
}

# hc-utils runs the DHCP client. One that is at work already, as early in a boot, is left to it.
lease() {
  ip link set "$interface" up
  systemctl start --no-block "hc-net-ifup@$interface.service" 2>/dev/null && within "$LEASE_SECONDS" is_configured
}

# What the lease would have said.
configure() {
  ip link set "$interface" mtu "$MTU" up
  ip address replace "$ADDRESS/32" dev "$interface"
  ip route replace "$GATEWAY" dev "$interface"
  ip route replace "$RANGE" via "$GATEWAY" dev "$interface"
}

if [[ $1 == check ]]; then
  is_configured || is_down "it is on no interface that is up, or has no route" "Run \`pulumi up --refresh\`."
  exit
fi

restart="Restart the server in Hetzner's console, and run this again; or raise generation to rebuild it."
mended=
if ! is_configured; then
  within "$APPEAR_SECONDS" find_interface || is_down "no interface has its MAC $MAC after $APPEAR_SECONDS seconds" "$restart"
  lease || configure
  mended=yes
fi
within "$GATEWAY_SECONDS" gateway_answers || is_down "its gateway $GATEWAY does not answer on $interface" "$restart"
[[ -z $mended ]] || echo "notice: The private address $ADDRESS was down, and is up now."
