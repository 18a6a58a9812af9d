#!/bin/bash
# Creates a container like the service's own, with another command and no port, for `croft run` to start.
# shellcheck source=/dev/null
source lib.sh
# shellcheck source=/dev/null
source containers.sh

require_release
# shellcheck source=/dev/null
source /etc/croft/app.env
# shellcheck source=/dev/null
source volumes.sh
with_volumes </etc/croft/container.json >container.json
jq --argjson tty "$TTY" --slurpfile command command.json '
  . + { Cmd: $command[0], Tty: $tty, OpenStdin: true, StdinOnce: true, AttachStdin: true, AttachStdout: true, AttachStderr: true }
  | .HostConfig += { PortBindings: {}, Init: true }' container.json | create_container "$NAME" "$(<"$RELEASE/image")"
