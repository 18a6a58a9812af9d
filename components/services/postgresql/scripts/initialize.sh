#!/bin/bash
# Creates the cluster on a volume that has none, once no backup has been found. Only a release does so, and never a start.
source "${BASH_SOURCE%/*}/clusters.sh"

[[ ! -d $CLUSTERS/$MAJOR ]] || exit 0
# The cluster gets its name only once it is whole.
rm -rf "$CLUSTERS/unfinished"
install -d -m 700 -o postgres -g postgres "$CLUSTERS"
make_cluster "$CLUSTERS/unfinished"
mv "$CLUSTERS/unfinished" "$CLUSTERS/$MAJOR"
sync "$CLUSTERS"
