#!/bin/sh
# The `ipcscope` command of the packaged app: the command line, run by the Node that is inside Electron.
self=$(readlink -f "$0")
app=${self%/*}
ELECTRON_RUN_AS_NODE=1 exec "$app/ipcscope-window" "$app/resources/app.asar/dist/cli.cjs" "$@"
