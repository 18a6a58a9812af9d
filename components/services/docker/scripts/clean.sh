#!/bin/bash
# Drops the images of releases that are not kept.
set -euo pipefail

for number in $(docker image ls croft-release --format '{{.Tag}}'); do
  [[ -d ${RELEASE%/*}/$number ]] || docker image rm "croft-release:$number" >/dev/null || true
done
