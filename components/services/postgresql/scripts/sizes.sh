#!/bin/bash
# sizes.sh MEMORY VOLUME [CONNECTIONS]: prints the settings that suit that many MB of memory and of the data volume, and the
# connections that the user has asked for.
set -euo pipefail
memory=$1 volume=$2

# between LEAST MOST VALUE
between() { echo $(($3 < $1 ? $1 : $3 > $2 ? $2 : $3)); }

connections=${3:-$(between 100 500 $((memory / 40)))}
# All sessions share one table of locks. An import holds about 20 for each table that it replaces.
locks=$(between 80000 320000 $((memory * 50)))
wal=$(between 1024 16384 $((volume / 10)))

cat <<END
shared_buffers = $((memory / 4))MB
effective_cache_size = $((memory * 3 / 4))MB
work_mem = $(between 4 256 $((memory / 4 / connections)))MB
maintenance_work_mem = $(between 64 2048 $((memory / 16)))MB
max_connections = $connections
max_locks_per_transaction = $(between 64 4096 $((locks / connections)))
max_wal_size = ${wal}MB
min_wal_size = $((wal / 8))MB
END
