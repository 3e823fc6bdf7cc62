#!/bin/sh
# Prints its first argument as x, after as many seconds as its second.
sleep "${2:-0}"
[ "$1" = crash ] && { echo "no such mode" >&2; exit 3; }
echo "$1" > x.txt
echo "{\"x\": $1}"
