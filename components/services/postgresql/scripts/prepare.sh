#!/bin/bash
# Installs a version that Debian lacks, checks the settings, and upgrades the data of another version or refuses it.
source "${BASH_SOURCE%/*}/upgrade.sh"
cd /

mountpoint --quiet "$DATA_VOLUME" || fail "The data volume is not mounted."
discard_stale_copies

if [[ ! -d $CLUSTERS/$MAJOR ]]; then
  for other in "$CLUSTERS"/[0-9]*; do
    [[ -e $other && ${other##*/} != "$UPGRADE_FROM" ]] || continue
    other=${other##*/}
    echo "majorVersion is $MAJOR, but the volume holds the data of PostgreSQL $other."
    echo "    fix: set majorVersion to $other$( ((other > MAJOR)) || echo ", or add upgradeFrom: $other to upgrade")"
    exit 1
  done
fi

for package in "${PGDG_PACKAGES[@]}"; do
  ! is_installed "$package" || continue
  # Debian's pgBackRest does not know the versions that came after it.
  ! is_installed pgbackrest || PGDG_PACKAGES+=(pgbackrest)
  in_turn apt /usr/share/postgresql-common/pgdg/apt.postgresql.org.sh -y
  apt_get install "${PGDG_PACKAGES[@]}"
  break
done

# The server would find a wrong name or value only after the running one has stopped.
settings=$(mktemp)
install -m 600 -o postgres "$FILES$CONFIG/postgresql.conf" "$settings"
attempt as_postgres "$(bin_of "$MAJOR")/postgres" --config-file="$settings" -C port &>"$settings.log"
said=$(sed --regexp-extended --quiet "s/^.*(LOG|DETAIL|HINT): +//; T; s| in file \"$settings\".*||; p" "$settings.log")
((status == 0)) || said=${said:-$(<"$settings.log")}
rm "$settings" "$settings.log"
((status == 0)) || fail "PostgreSQL $MAJOR refuses its settings: $said"$'\n'"    fix: correct the service's settings"

if [[ $UPGRADE_FROM && -d $CLUSTERS/$UPGRADE_FROM && ! -d $CLUSTERS/$MAJOR ]]; then upgrade; fi
