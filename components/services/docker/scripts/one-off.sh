#!/bin/bash
# Creates a container like the service's own, with another command and no requests, for `croft run` to start.
#
# Inputs: command.json and, from job.env, ONE_OFF and TTY
source job-lib.sh
require_release
source ./volumes.sh

with_volumes <"$SLOT_SETTINGS/container.json" >container.json
jq --argjson tty "$TTY" --slurpfile command command.json '
  . + { Cmd: $command[0], Tty: $tty, OpenStdin: true, StdinOnce: true, AttachStdin: true, AttachStdout: true, AttachStderr: true }
  | .HostConfig += { PortBindings: {}, Init: true }' container.json | create_container "$ONE_OFF" "$(<"$RELEASE/image")"
