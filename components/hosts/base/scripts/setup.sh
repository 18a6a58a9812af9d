#!/bin/bash
# First contact: brings the private address up, mounts the volumes, grows their file systems, lets the stack's key in
# and replaces the host key. It can be run again.
#
# Inputs: the files `host_key` and `login_keys` (as LOGIN_KEYS), a file for each mount unit, files/ and, from job.env:
#   DEVICES, SIZES                each volume's device, and its size in GB
#   NETWORK_UNIT, NETWORK_FILES   what keeps the private address up
source job-lib.sh

HOST_KEY=/etc/ssh/ssh_host_ed25519_key
DEVICE_SECONDS=120

# Hetzner attaches and resizes a volume while the server runs, so the kernel learns of either late.
has_size() {
  local rescan
  rescan=/sys/class/block/$(basename "$(readlink -m "$1")")/device/rescan
  if [[ -w $rescan ]]; then echo 1 >"$rescan"; fi
  [[ -b $1 ]] && (($(blockdev --getsize64 "$1") >= $2 << 30))
}

# Where the kernel will not grow a mounted file system, the services stop for as long as it takes unmounted.
grow() {
  local device=$1 unit=$2 status=0
  resize2fs "$device" &>/dev/null && return
  systemctl stop "$unit" || fail "$device cannot grow while it is mounted, and is in use."
  { e2fsck -f -p "$device" || (($? == 1)); } && resize2fs "$device" || status=$?
  systemctl start "$unit" multi-user.target
  return "$status"
}

# The earlier keys stay, until revoke.sh.
admit_key() (
  exec 7>/run/croft-turn.keys
  flock 7
  present=$(tail --lines 1 login_keys)
  if ! grep --quiet --fixed-strings "$present" "$AUTHORIZED_KEYS"; then
    { awk 1 "$AUTHORIZED_KEYS" && echo "$present"; } >authorized
    put authorized "$AUTHORIZED_KEYS" 600
  fi
  { cat "$LOGIN_KEYS" 2>/dev/null || true; } | cat - login_keys | tac | awk '!seen[$0]++' | tac >known
  put known "$LOGIN_KEYS" 600
  sync "${AUTHORIZED_KEYS%/*}" "${LOGIN_KEYS%/*}"
)

[[ ! -f $ID_FILE ]] || is_this_server || fail "This is server $(<"$ID_FILE"), and not server $SERVER_ID."

# Its errors do not count: a release installs any package and file that cloud-init has missed, or says why it cannot.
timeout 20m cloud-init status --wait &>/dev/null || (($? != 124)) || fail "cloud-init has not finished in 20 minutes."

admit_key
for unit in "${MOUNT_UNITS[@]}"; do put "$unit" "/etc/systemd/system/$unit" 644; done
for path in "${NETWORK_FILES[@]}"; do put "files$path" "$path" 644; done
systemctl enable --quiet --no-reload "$NETWORK_UNIT"
systemctl daemon-reload
private_network raise

for i in "${!DEVICES[@]}"; do
  within "$DEVICE_SECONDS" has_size "${DEVICES[i]}" "${SIZES[i]}" ||
    fail "${DEVICES[i]} did not appear with ${SIZES[i]} GB within $DEVICE_SECONDS seconds."
  # Hetzner formats a new volume. Nothing here ever does, so that no fault can be taken for an empty disk.
  systemctl enable --quiet --now "${MOUNT_UNITS[i]}" || fail "$(journalctl --unit "${MOUNT_UNITS[i]}" --lines 10 -o cat)"
  grow "${DEVICES[i]}" "${MOUNT_UNITS[i]}"
done

echo "$SERVER_ID" >server-id
put server-id "$ID_FILE" 644

if ! same_file host_key "$HOST_KEY" 600; then
  ssh-keygen -y -f host_key >host_key.pub
  put host_key.pub "$HOST_KEY.pub" 644
  put host_key "$HOST_KEY" 600
  systemctl restart ssh.service
fi
