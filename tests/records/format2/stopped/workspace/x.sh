#!/bin/sh
[ "$1" = "$2" ] && sleep 1
echo "{\"x\": $1}"
