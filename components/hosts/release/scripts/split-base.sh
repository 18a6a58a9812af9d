#!/bin/bash
# The migration from format version 1, in which one release holds both the service and what is now the base. It makes two
# of that, and changes nothing that runs. So the service's next release does not retire the firewall, and each of the two
# can go back alone. It can be cut short anywhere, and run again.
#
# Inputs, from the old release.env: PATHS, MODES, RESTARTS, UNITS
source switch.sh

# The names are those of that format.
OLD_STATE=/var/lib/croft
BASE_UNITS=(croft-{firewall,proxy}.service)
BASE_PATHS=(
  /etc/systemd/system/croft-{firewall,proxy}.service /etc/{ssh/sshd_config.d,systemd/journald.conf.d}/10-croft.conf
  /etc/croft/{firewall.nft,grants/proxy.siblings.nft,Caddyfile,acme-accounts.env} /usr/local/lib/croft/acme-accounts.sh
  /etc/ssh/croft_authorized_keys /etc/apt/apt.conf.d/60croft /etc/motd.d/croft
)
SITES=$ROUTES/croft.caddy

is_whole() { grep --quiet --line-regexp croft-firewall.service <<<"$(listed "$1" UNITS)"; }

# part RELEASE base|service: prints the settings that make it that part alone.
part() (
  local i side paths=() modes=() restarts=() units=()
  # shellcheck source=/dev/null
  source "$1/release.env"
  for i in "${!PATHS[@]}"; do
    contains "${PATHS[i]}" "${BASE_PATHS[@]}" && side=base || side=service
    [[ $side != "$2" ]] || paths+=("${PATHS[i]}") modes+=("${MODES[i]}") restarts+=("${RESTARTS[i]}")
  done
  for i in "${UNITS[@]}"; do
    contains "$i" "${BASE_UNITS[@]}" && side=base || side=service
    [[ $side != "$2" ]] || units+=("$i")
  done
  echo "PATHS=(${paths[*]@Q}) MODES=(${modes[*]@Q}) RESTARTS=(${restarts[*]@Q}) UNITS=(${units[*]@Q})"
)

# The base gets a first release, number 0, of the files that it has now.
make_base() {
  local base=$SLOT_STATE/releases/0 path
  mkdir -p "$base"
  { part "$1" base && echo 'WATCHED=()'; } >"$base/release.env"
  for path in $(listed "$base" PATHS); do install -D "$1/files$path" "$base/files$path"; done
  sync --file-system "$base"
  [[ $(release_at current "$OLD_STATE") != "$1" ]] || link "$base" current
  link "$base" good
}

# The old Caddyfile has the service's sites after its first block. The new one imports them.
keep_service() {
  local settings
  settings=$(part "$1" service)
  if [[ -f $1/files/etc/croft/Caddyfile ]]; then
    sed '1,/^$/d' "$1/files/etc/croft/Caddyfile" >routes
    put routes "$1/files$SITES" 644
    put routes "$SITES" 644
    settings+=$'\n'"PATHS+=($SITES) MODES+=(644) RESTARTS+=(croft-proxy.service)"
  fi
  amend "$1" <<<"$settings"
}

split_base() {
  local old
  old=$(release_at good "$OLD_STATE")
  if is_whole "$old" && [[ -z $(release_at good) ]]; then make_base "$old"; fi
  for old in "$old" "$(release_at current "$OLD_STATE")"; do
    if is_whole "$old"; then keep_service "$old"; fi
  done
}
