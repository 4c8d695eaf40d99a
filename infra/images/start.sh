#!/bin/sh
# Runs the command in an empty workspace, which holds only downloads and logs.
set -eu
if [ -n "${DVC_REMOTE:-}" ]; then
    [ -f workspace/params.yaml ] || siterisk init workspace --remote "$DVC_REMOTE"
    cd workspace
fi
exec "$@"
