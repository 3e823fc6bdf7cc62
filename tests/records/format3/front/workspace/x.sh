#!/bin/sh
awk -v x="$1" 'BEGIN { print "y:", x; print "z:", (1 - x) ^ 2 }'
