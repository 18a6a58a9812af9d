#!/bin/bash
# Gives the postgres user its data, its socket's folder, its TLS key and the settings that suit the server as it is now.
#
# Inputs, from postgresql.env: SIZED, the file that the server starts with; PART, by which the server's memory and volume are
# divided; MEMORY, the bytes to take in the place of that part, and CONNECTIONS, if the user has set either
source "${BASH_SOURCE%/*}/clusters.sh"

# The data outlives the server, and the next one may give the user another id. The top folder comes last.
[[ $(stat --format %U:%G "$CLUSTERS") == postgres:postgres ]] || chown --recursive postgres:postgres "$CLUSTERS"
install -d -m 2775 -o postgres -g postgres "$SOCKETS"
[[ ! -x /usr/bin/pgbackrest ]] || install -d -o postgres -g postgres "$SPOOL"
install -D -m 600 -o postgres -g postgres "$CONFIG/server.key" "$KEY"

total=$(meminfo MemTotal)
memory=${MEMORY:-$((total / PART))}
volume=$(df --block-size 1M --output=size "$DATA_VOLUME" | tail --lines 1)
sizes=$(bash "${BASH_SOURCE%/*}/sizes.sh" "$(((memory < total ? memory : total) >> 20))" "$((volume / PART))" "$CONNECTIONS")
# The last line for a setting counts.
printf "%s\ninclude '%s'\n" "$sizes" "$CONFIG/postgresql.conf" | put /dev/stdin "$SIZED" 644
