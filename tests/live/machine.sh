#!/bin/sh
# Runs a command as if on another machine, as root: with its own name, and with some folders empty.
# Usage: machine.sh NAME FOLDER:FOLDER... SETUP COMMAND..., where SETUP is a script that runs there first.
exec unshare --mount --uts sh -ec '
  hostname "$1"
  cd /
  (IFS=:; for folder in $2; do mount -t tmpfs none "$folder"; done)
  eval "$3"
  shift 3
  exec "$@"' sh "$@"
