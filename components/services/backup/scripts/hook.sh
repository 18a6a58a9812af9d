#!/bin/bash
# A release's hook. It is installed under the name of the command that it runs.
exec bash "${0%/*}/main.sh" "$(basename "$0" .sh)"
