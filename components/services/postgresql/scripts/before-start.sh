#!/bin/bash
# Gives the postgres user its data, its socket's folder and its TLS key.
source "${BASH_SOURCE%/*}/clusters.sh"

# The data outlives the server, and the next one may give the user another id. The top folder comes last.
[[ $(stat --format %U:%G "$CLUSTERS") == postgres:postgres ]] || chown --recursive postgres:postgres "$CLUSTERS"
install -d -m 2775 -o postgres -g postgres "$SOCKETS"
[[ ! -x /usr/bin/pgbackrest ]] || install -d -o postgres -g postgres "$SPOOL"
install -D -m 600 -o postgres -g postgres "$CONFIG/server.key" "$KEY"
